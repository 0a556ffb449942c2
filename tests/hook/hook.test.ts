import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { WAKE_PROMPT } from "../../src/hosts/codex/hooks.ts";
import { startCli } from "../support/team.ts";
import { CONVERSATION, teamWithStandIn } from "./stand-in.ts";

const QUIET = { code: 0, stdout: "", stderr: "" };
const prompted = (content: string) => ({ type: "user", message: { content } });
const TURN_END = { type: "system", subtype: "turn_duration" };

test.each(["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SomethingNew"])(
  "outside herdr, %s is passed over and stores nothing",
  async (name) => {
    const input = JSON.stringify({ hook_event_name: name, session_id: CONVERSATION });
    for (const args of [[], ["claude", "--wait"]]) {
      expect(await startCli(["hook", ...args], { input }).ended).toMatchObject(QUIET);
    }
    expect(existsSync(process.env.INTERCOM_STATE_DIR)).toBe(false);
  },
);

test("Claude Code's hooks do nothing under Grok, which runs them too", async () => {
  const input = JSON.stringify({ hook_event_name: "SessionStart", session_id: CONVERSATION });
  const env = { ...process.env, GROK_HOOK_EVENT: "session_start", HC_TERMINAL_ID: "t1" };
  for (const args of [[], ["claude"], ["claude", "--wait"]]) {
    expect(await startCli(["hook", ...args], { input, env }).ended).toMatchObject(QUIET);
  }
  expect(existsSync(process.env.INTERCOM_STATE_DIR)).toBe(false);
});

test.each([
  ["", "claude"],
  ["{", "claude"],
  ["null", "codex"],
  ['{"hook_event_name":"Stop","session_id":"s"}', "--nonsense"],
])("the bad input %j for %s fails with 1, as 2 would refuse the agent's prompt", async (input, agent) => {
  const { code, stdout, stderr } = await startCli(["hook", agent], { input }).ended;
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("not an agent's hook event");
});

test("of two waiters one gets the mail, which is delivered only when the model's own transcript holds it", async () => {
  const { sandbox, worker, write, send, stateOf } = await teamWithStandIn("claude");
  const waiters = [worker.waiter(), worker.waiter()];
  expect(await Promise.race(waiters)).toEqual(QUIET);
  const calls = sandbox.clientCalls().length;
  await worker.hook("UserPromptSubmit", { prompt: "hello" });
  expect(sandbox.clientCalls()).toHaveLength(calls);

  const first = await send("First");
  const { code, stderr: framed } = (await Promise.all(waiters)).find(({ stderr }) => stderr);
  expect([code, framed]).toEqual([2, expect.stringContaining("\nFirst\n")]);

  const second = await send(`A quotation: ${framed}`);
  write({ type: "queue-operation", content: framed }, { ...prompted(framed), isSidechain: true });
  write(prompted((await worker.waiter()).stderr));
  void worker.waiter();
  await expect.poll(() => stateOf(second)).toBe("delivered");
  expect(await stateOf(first)).toBe("queued");
  write(prompted(framed));
  await expect.poll(() => stateOf(first)).toBe("delivered");
});

test("mail that an agent at rest never took in is handed over again", async () => {
  const { worker, write } = await teamWithStandIn("claude", "The task");
  write(TURN_END);
  expect((await worker.waiter()).stderr).toContain("The task");
  expect((await worker.waiter()).stderr).toContain("The task");
});

test("a killed agent is resumed with the mail that its transcript lacks, and no other", async () => {
  const { lead, worker, write, send, run } = await teamWithStandIn("claude", "Arrived");
  const arrived = await worker.waiter();
  await send("Never arrived");
  await worker.waiter();
  write(prompted(arrived.stderr));
  await worker.exit(1);
  await lead.ok("worker", "close", "api");

  const { stderr } = await (await run(() => lead.ok("worker", "resume", "api"))).waiter();
  expect(stderr).toContain("Never arrived");
  expect(stderr).not.toContain("Arrived");
});

test("a wait ends for mail that the agent's hook has taken, as the model gets it only after that call", async () => {
  const { worker } = await teamWithStandIn("claude", "The task");
  await worker.waiter();
  expect((await worker.ok("inbox", "--wait", "--timeout", "30")).messages).toEqual([]);
});

test("Codex's mail goes to one of two copies of a hook, and never to a subagent", async () => {
  const { worker } = await teamWithStandIn("codex", "The task");
  expect(await worker.hook("PostToolUse", { agent_id: "helper" })).toEqual(QUIET);
  const ring = () => worker.hook("UserPromptSubmit", { prompt: WAKE_PROMPT });
  const outputs = (await Promise.all([ring(), ring()])).map(({ stdout }) => stdout).sort();
  expect(outputs).toEqual(["", expect.stringContaining("The task")]);
});

test("under a commit, two copies of a hook both refuse a prompt and save it once", async () => {
  const { sandbox, lead, worker } = await teamWithStandIn("codex");
  const kill = sandbox.faults.hold("terminal.kill", "before");
  const closing = lead.ok("worker", "close", "api", "--no-handoff");
  await kill.reached;
  const type = () => worker.hook("UserPromptSubmit", { prompt: "Wait!", turn_id: "1" });
  for (const { stdout } of await Promise.all([type(), type()])) expect(JSON.parse(stdout).decision).toBe("block");
  kill.release();
  expect((await closing).workers[0].unread).toBe(1);
});

test("under a commit, a background notification starts no turn and is not saved as a person's mail", async () => {
  const { sandbox, lead, worker } = await teamWithStandIn("claude");
  const kill = sandbox.faults.hold("terminal.kill", "before");
  const closing = lead.ok("worker", "close", "api", "--no-handoff");
  await kill.reached;
  const { stdout } = await worker.hook("UserPromptSubmit", { prompt: "<task-notification>done</task-notification>" });
  expect(JSON.parse(stdout).decision).toBe("block");
  kill.release();
  expect((await closing).workers[0].unread).toBe(0);
});

test("a dialog that a program reports under an id is news, once for each, and refuses a close", async () => {
  const { lead, worker } = await teamWithStandIn("codex");
  for (const id of ["startup/trust", "startup/hooks"]) {
    await worker.print(`\x1b]7501;state=clear\x1b\\\x1b]7501;state=blocked:kind=permission:id=${id}\x1b\\`);
    expect((await lead.ok("wait")).messages).toMatchObject([{ text: expect.stringContaining("waiting for a person") }]);
  }
  expect((await lead.ok("status")).workers).toMatchObject([{ state: "blocked" }]);
  expect((await lead.cli("worker", "close", "api")).error.code).toBe("worker_blocked");
});
