// What only Claude Code or only Codex does. conformance/ has what every agent must do.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/model.ts";
import { shell } from "./agents.ts";
import { dutiful, inOrder, startRig } from "./rig.ts";

test("a shell in Claude Code's background doesn't block its close", async () => {
  const { lead, startWorker, hears } = await startRig({
    claudeSettings: { permissions: { defaultMode: "default", allow: ["Bash"] } },
    script: inOrder(
      [["kind=task"], call("Bash", { command: "sleep 600", run_in_background: true })],
      [["kind=handoff_request"], dutiful],
    ),
  });
  await startWorker("claude", "api", "--task", "Serve");
  await hears("api", "running in background");
  expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("settled");
});

test("a Codex that is told not to trust the hooks still reads its whole task, and the coordinator is told", async () => {
  const { lead, hears, reaches, press } = await startRig({ script: inOrder([[], call("intercom_inbox")]) });
  const task = `${"語".repeat(7000)}MIDDLE${"語".repeat(7000)}`;
  const { terminal } = await lead.ok("worker", "start", "api", "--agent", "codex", "--model", "api", "--task", task);
  await reaches(terminal, /blocked/);
  await press(terminal, "3", /You have Intercom mail/);
  await hears("api", task);
  await expect.poll(async () => JSON.stringify(await lead.library.history())).toContain("hooks don't run");
});

test("a dialog of Claude Code's subagent is left to the tab, and the subagent's tokens count", async () => {
  const steps = inOrder(
    [["Begin"], call("Agent", { description: "d", prompt: "Help", run_in_background: false })],
    [["Help"], shell("claude", "touch by-helper")],
  );
  const rig = await startRig({ script: (seen) => dutiful(seen) ?? steps(seen) });
  const { sandbox, lead } = rig;
  const terminal = await rig.startWorker("claude", "api");
  await rig.send("api", "Begin");
  await rig.shows(terminal, /touch by-helper[\s\S]*Do you want to proceed/);
  expect((await lead.library.status()).attention).toMatchObject([{ command: "intercom worker read api" }]);
  await rig.press(terminal, "1", /^(?![\s\S]*Do you want to proceed)/);
  await expect.poll(() => existsSync(join(sandbox.root, "by-helper"))).toBe(true);
  await lead.ok("worker", "close", "api");
  // The scripted model reports 100 tokens in and 1 out for each call.
  const calls = rig.seenBy("api").length;
  expect((await lead.ok("status")).usage).toMatchObject({ inputTokens: 100 * calls, outputTokens: calls });
});

test("Codex's usage includes its subagent's", async () => {
  const rig = await startRig({
    script: inOrder([["first"], call("spawn_agent", { message: "Help", fork_context: true })]),
  });
  await rig.startWorker("codex", "api", "--task", "first");
  await rig.hears("api", "Help");
  const isCounted = async () => (await rig.lead.ok("status")).usage.outputTokens === rig.seenBy("api").length;
  await expect.poll(isCounted).toBe(true);
  expect((await rig.lead.ok("worker", "show", "api")).usage).toMatchObject({
    contextTokens: 101,
    contextWindow: 258_400,
  });
});
