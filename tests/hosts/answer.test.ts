import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { call } from "../support/model.ts";
import { inTerminal } from "../support/monitor.ts";
import { dutiful, inOrder, shell, startRig } from "./rig.ts";

it("Claude Code takes a person's allow and deny from outside, and its own dialogs still work, also a subagent's", async () => {
  const rig = await startRig();
  const { sandbox, lead } = rig;
  const steps = inOrder(
    [["first"], shell("claude", "touch allowed")],
    [[], shell("claude", "touch denied")],
    [["The user has denied this."], shell("claude", "touch in-tab")],
    [["second"], call("Agent", { description: "d", prompt: "Help", run_in_background: false })],
    [["Help"], shell("claude", "touch by-helper")],
  );
  rig.behaviour.script = (seen) => dutiful(seen) ?? steps(seen);
  const terminal = await rig.startWorker("claude", "api");
  const offered = (command) =>
    expect
      .poll(async () => (await lead.library.status()).attention)
      .toMatchObject([{ text: expect.stringContaining(command), command: "intercom worker answer api <allow|deny>" }]);
  const answer = async (word, command) => {
    await offered(command);
    const person = await inTerminal(sandbox, ["worker", "answer", "api", word]);
    await person.shows(new RegExp(`"command": "${command}"[\\s\\S]*\\[y/N\\]`));
    await person.press("y\r", /(Allowed|Denied) api this use of Bash/);
  };
  await rig.send("api", "first");
  await answer("allow", "touch allowed");
  await answer("deny", "touch denied");
  await offered("touch in-tab");
  await rig.press(terminal, "1", /Ran \d shell|● ok/);
  await rig.rests(terminal);
  await rig.send("api", "second");
  await rig.shows(terminal, /touch by-helper[\s\S]*Do you want to proceed/);
  expect((await lead.library.status()).attention).toMatchObject([{ command: "intercom worker read api" }]);
  await rig.press(terminal, "1", /^(?![\s\S]*Do you want to proceed)/);

  const made = () =>
    ["allowed", "denied", "in-tab", "by-helper"].filter((name) => existsSync(join(sandbox.root, name)));
  await expect.poll(made).toEqual(["allowed", "in-tab", "by-helper"]);
  await lead.ok("worker", "close", "api");
  // The scripted model reports 100 tokens in and 1 out for each call.
  const calls = rig.seenBy("api").length;
  expect((await lead.ok("status")).usage).toMatchObject({ inputTokens: 100 * calls, outputTokens: calls });
});

it("Codex's usage includes its subagent's", async () => {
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
