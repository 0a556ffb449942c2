import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { call, gate } from "../support/model.ts";
import { actor } from "../support/team.ts";
import { HOOKED } from "./agents.ts";
import { notices, startRig } from "./rig.ts";

describe.each(HOOKED)("a quiet %s worker", (host) => {
  test("gets its mail after a wrapper has run it again", async () => {
    const { sandbox, home, lead, hears, send, rests, reaches, stateIn, trustHooks, prompt, shows } = await startRig();
    const program = join(home, "wrapper");
    // Claude Code refuses to start a second conversation under the same id.
    const again = host === "claude" ? `set -- "\${@/#--session-id/--resume}"` : "";
    writeFileSync(program, `#!/bin/bash\n${host} "$@"\n${again}\nclear; echo AGAIN; read\n${host} "$@"\n`, {
      mode: 0o755,
    });
    writeFiles(home, { "herdr-intercom/config.json": { agents: { [host]: { program } } } });
    const starter = actor(sandbox, lead.address, { env: { XDG_CONFIG_HOME: home } });
    const { terminal } = await starter.ok(
      "worker",
      "start",
      "api",
      "--agent",
      host,
      "--model",
      "api",
      "--task",
      "Count",
    );
    await reaches(terminal, /./);
    if (stateIn(terminal) === "blocked") await trustHooks(terminal);
    await lead.ok("wait");
    await rests(terminal);
    await prompt(terminal, "/exit");
    await shows(terminal, "AGAIN");
    sandbox.type(terminal, "\r");
    await send("api", "Hello again");
    await hears("api", "Hello again");
    expect((await lead.ok("worker", "close", "api")).workers[0].proofs).toContain("result_in_transcript");
  });

  test("is news when a person presses Esc before its model has said anything", async () => {
    const thinking = gate();
    const { sandbox, lead, startWorker } = await startRig({ script: () => thinking.hold() });
    const terminal = await startWorker(host, "api", "--task", "Count");
    await thinking.reached;
    sandbox.type(terminal, "\x1b");
    expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain("api was interrupted with no report");
  });
});

test("a Claude Code that waits for its own subagent is no news until it has finished", async () => {
  const helping = gate();
  const { lead, startWorker, shows } = await startRig({
    script: ({ text, news }) => {
      if (!text.includes("kind=task")) return helping.hold("HELPED");
      if (news.includes("kind=task"))
        return call("Agent", { description: "d", prompt: "Help", run_in_background: true });
      return text.includes("HELPED") ? "It is 42." : "I am waiting.";
    },
  });
  const terminal = await startWorker("claude", "api", "--task", "Count");
  await shows(terminal, "I am waiting.");
  expect((await lead.cli("wait", "--timeout", "3")).error).toMatchObject({ code: "timeout" });
  helping.release();
  expect((await lead.ok("wait", "--timeout", "40")).messages[0].text).toContain("> It is 42.");
});

test("a Claude Code whose hooks are turned off is named by the start, a wait, an ask, a close and doctor", async () => {
  const { lead } = await startRig({ claudeSettings: { disableAllHooks: true } });
  const cause = expect.stringMatching(/No adapter has come up in api.*settings\.json sets disableAllHooks/);
  const started = await lead.ok("worker", "start", "api", "--agent", "claude", "--task", "Count");
  expect(started).toMatchObject({ state: "starting", warnings: [cause] });
  expect((await lead.ok("wait", "--timeout", "80")).messages).toMatchObject([{ reason: "no_hooks", text: cause }]);
  expect((await lead.ok("worker", "show", "api")).state).toBe("unknown");
  expect((await lead.cli("ask", "api", "Hello?")).error.message).toContain("no adapter");
  expect((await lead.cli("worker", "close", "api")).error.message).toContain("no adapter");
  const warnings = (await lead.ok("doctor")).checks.filter(({ name }) => name.includes("adapter"));
  expect(warnings).toMatchObject([
    { name: "adapters", status: "warn", detail: cause },
    { name: "claude adapter", status: "warn", detail: expect.stringContaining("disableAllHooks") },
  ]);
  expect(await notices(lead)).toHaveLength(1);
});

test("the close of an idle Codex whose folder is gone is refused, until the folder is made again", async () => {
  const { sandbox, lead, startWorker, rests } = await startRig();
  const folder = join(sandbox.root, "sub");
  mkdirSync(folder);
  const terminal = await startWorker("codex", "api", "--cwd", folder, "--task", "Count");
  await lead.ok("wait");
  await rests(terminal);
  rmSync(folder, { recursive: true });
  expect((await lead.cli("worker", "close", "api")).error).toMatchObject({
    code: "worker_blocked",
    message: expect.stringContaining(`${folder}, is gone`),
    next: [{ input: { noHandoff: true } }],
  });
  mkdirSync(folder);
  expect((await lead.ok("worker", "close", "api", "--timeout", "60")).workers[0].proofs).toContain(
    "result_in_transcript",
  );
});
