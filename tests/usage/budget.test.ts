import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { teamWithStandIn } from "../hook/stand-in.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { startPuppet } from "../support/puppet.ts";
import { claudeReply } from "./entries.ts";

const NOTHING = { inputTokens: null, cachedTokens: null, outputTokens: null, contextTokens: null, costUsd: null };

test("usage is null until a host states it, adds up for the team, and outlasts the conversation's worker", async () => {
  const { lead, write, worker } = await teamWithStandIn("claude");
  await startPuppet(lead, "script");
  expect(await lead.ok("status")).toMatchObject({ usage: NOTHING, workers: [{ usage: NOTHING }, { usage: NOTHING }] });

  write(claudeReply(1), claudeReply(2));
  await worker.hook("Stop", { context_window: { context_window_size: 4040 } });
  const usage = { inputTokens: 3000, cachedTokens: 300, outputTokens: 30, costUsd: null };
  expect(await lead.ok("status")).toMatchObject({
    usage: { ...usage, contextTokens: null },
    workers: [{ usage: { ...usage, contextTokens: 2020, contextWindow: 4040 } }, { usage: NOTHING }],
  });
  expect((await lead.text("worker", "show", "api")).stdout).toContain(
    "Used: 3.0k in (300 cached), 30 out, context 50% full",
  );

  write({ type: "cost-state", totalCostUSD: 0.25 });
  await lead.ok("worker", "close", "api", "--no-handoff");
  await lead.ok("worker", "forget", "api");
  expect((await lead.ok("status")).usage).toMatchObject({ ...usage, costUsd: 0.25 });
});

test("a conversation whose file has moved is counted once", async () => {
  const { lead, write, worker } = await teamWithStandIn("claude");
  const tokens = async () => (await lead.library.status()).usage.inputTokens;
  write(claudeReply(1));
  expect(await tokens()).toBe(1000);

  const { transcript } = await lead.library.showWorker({ name: "api" });
  const moved = join(tempFolder(), "moved.jsonl");
  await worker.hook("SessionStart", { transcript_path: moved });
  expect(await tokens()).toBe(1000);
  write(claudeReply(2));
  renameSync(transcript, moved);
  expect(await tokens()).toBe(3000);
});

test("the coordinator is told once of a worker that passes the budget", async () => {
  const { sandbox, lead, write } = await teamWithStandIn("claude");
  writeFiles(sandbox.root, { ".intercom/config.json": { budget: { tokens: 3000 } } });
  write(claudeReply(2));
  expect((await lead.cli("wait", "--timeout", "0")).error.code).toBe("timeout");
  const waited = lead.ok("wait");
  write(claudeReply(1));
  expect((await waited).messages).toMatchObject([
    { reason: "budget", about: "api", text: expect.stringContaining("3030 tokens") },
  ]);
  write(claudeReply(3));
  await lead.ok("status");
  expect((await lead.ok("inbox")).messages).toEqual([]);
});
