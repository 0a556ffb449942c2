import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { workerPurge } from "../../src/operations/purge.ts";
import { runOperation } from "../../src/operations/run.ts";
import { workerClose, workerForget } from "../../src/operations/worker.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { liveGrandchild, mutationsOf, tabsOf } from "../support/layout.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

const kills = (sandbox) => sandbox.clientCalls("terminal.kill").map(({ params }) => params.terminal);
const historyOf = async (lead, name) => (await lead.library.history({ with: name })).messages;

async function closeWith(sandbox, lead, overrides, input) {
  const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root, ...overrides }));
  return runOperation(client, workerClose, input).finally(() => client.close());
}

test("a live grandchild refuses the close before a handoff is requested, whatever the flags", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  const grandchild = await liveGrandchild(sandbox, terminal);
  const sent = mutationsOf(sandbox);
  for (const flags of [[], ["--no-handoff", "--ignore", grandchild]]) {
    expect(await lead.cli("worker", "close", "api", ...flags)).toMatchObject({
      code: 4,
      error: { code: "live_descendant", changed: "nothing", message: expect.stringContaining(grandchild) },
    });
  }
  expect(mutationsOf(sandbox)).toEqual(sent);
  expect(await historyOf(lead, "api")).toEqual([]);
});

test("a machine that is down refuses the close until it is named", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  sandbox.faults.setMachines([{ name: "box", state: "unreachable" }]);
  expect((await lead.cli("worker", "close", "api", "--ignore", "other")).error).toMatchObject({
    code: "inventory_incomplete",
  });
  expect((await lead.ok("worker", "close", "api", "--ignore", "box")).workers).toMatchObject([{ waived: ["box"] }]);
});

test("the user's configuration can waive a machine, and a project's can't", async () => {
  const { sandbox, lead: coordinator } = await testTeam();
  const lead = actor(sandbox, coordinator.address, { env: { XDG_CONFIG_HOME: tempFolder() } });
  await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  sandbox.faults.setMachines([{ name: "box", state: "unreachable" }]);
  const waiver = JSON.stringify({ close: { ignore: ["box"] } });
  writeFiles(sandbox.root, { ".intercom/config.json": waiver });
  expect(await lead.cli("worker", "close", "api")).toMatchObject({
    code: 2,
    error: { hint: expect.stringContaining("your own") },
  });

  writeFiles(sandbox.root, { ".intercom/config.json": "{}" });
  writeFiles(lead.env.XDG_CONFIG_HOME, { "herdr-intercom/config.json": waiver });
  expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([{ waived: ["box"] }]);
});

test("closing api never touches api-two, also when api has already gone", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  const two = await lead.ok("worker", "start", "api-two", "--", ...OBEDIENT);
  await lead.ok("worker", "close", "api");
  expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([{ name: "api", stopped: false }]);
  await lead.ok("worker", "forget", "api");
  expect((await lead.cli("worker", "close", "api")).error).toMatchObject({ code: "not_found" });
  expect(kills(sandbox)).toEqual([api.terminal]);
  expect(tabsOf(sandbox)).toEqual([
    ["lead", lead.address],
    ["api-two", two.terminal],
  ]);
});

test("a worker that doesn't answer times out, keeps running and is told", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  expect(await lead.cli("worker", "close", "api", "--timeout", "0.2")).toMatchObject({
    code: 7,
    error: {
      changed: "partly",
      message: expect.stringContaining("has not read"),
      hint: expect.stringContaining("--no-handoff"),
    },
  });
  expect(kills(sandbox)).toEqual([]);
  expect(await historyOf(lead, "api")).toMatchObject([
    { kind: "handoff_request", state: "withdrawn" },
    { kind: "notice", state: "queued", text: expect.stringContaining("called off") },
  ]);
  expect((await lead.ok("status")).workers).toMatchObject([{ stage: "submitted", closing: false }]);
});

test("an unread notice that a close is off gives way to the next request, and ends with the worker", async () => {
  const { sandbox, lead } = await testTeam();
  const unread = async (name) =>
    (await historyOf(lead, name)).filter(({ state }) => state === "queued").map(({ kind }) => kind);
  const giveUp = (name) =>
    expect(lead.library.closeWorkers({ names: [name], timeout: 0 })).rejects.toMatchObject({ code: "timeout" });
  const started = [];
  for (const name of ["api", "web", "db"]) {
    started.push(await lead.library.startWorker({ name, argv: DEAF }));
    await giveUp(name);
  }
  await giveUp("api");
  expect.soft(await unread("api")).toEqual(["notice"]);
  expect
    .soft((await lead.library.closeWorkers({ names: ["api"], noHandoff: true })).workers)
    .toMatchObject([{ unread: 0 }]);

  const [, web, db] = started;
  for (const { terminal } of [web, db]) await sandbox.call("terminal.kill", { terminal });
  await expect.poll(() => tabsOf(sandbox)).toHaveLength(1);
  await lead.library.resumeWorkers({ names: ["web"] });
  expect.soft(await unread("web")).toEqual(["handoff"]);
  await lead.library.startWorker({ name: "db", argv: DEAF });
  expect.soft(await unread(db.id)).toEqual([]);
});

test("an interrupted close tells the worker too", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const closing = lead.start(["worker", "close", "api"]);
  await api.awaitRequest();
  closing.child.kill("SIGINT");
  expect((await closing.ended).error).toMatchObject({ code: "cancelled", changed: "partly" });
  expect((await api.ok("inbox")).messages).toMatchObject([{ kind: "notice" }]);
});

test("--no-handoff saves the last screen, and claims no more than it proved", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.print("halfway there\r\n");
  await expect.poll(() => sandbox.screen(api.terminal)).toContain("halfway");
  expect((await lead.ok("worker", "close", "api", "--no-handoff")).workers).toMatchObject([
    {
      handoff: { mechanical: true, summary: "halfway there" },
      proofs: ["process_identity", "no_live_descendant", "process_gone"],
    },
  ]);
});

test("a worker that has exited closes at once, with its screen", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const { terminal } = await lead.ok("worker", "start", "api", "--", "sh", "-c", "echo oops; exit 3");
  await expect.poll(() => sandbox.terminal(terminal).state).toBe("finished");
  expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([
    { stopped: false, pane: "removed", handoff: { mechanical: true, summary: "oops" } },
  ]);
  expect(kills(sandbox)).toEqual([]);
});

test("a worker that exits right after its handoff keeps that handoff", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.signal("working");
  const closing = lead.ok("worker", "close", "api");
  await api.awaitRequest();
  await api.ok("handoff", "my own words");
  await api.exit(0);
  expect((await closing).workers).toMatchObject([
    { stopped: false, handoff: { mechanical: false, summary: "my own words" } },
  ]);
});

test("a worker that is blocked on a person refuses at once, with its screen", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.print("Allow rm? [y/n]");
  await api.signal("blocked:kind=permission");
  await expect.poll(() => sandbox.terminal(api.terminal).status?.state).toBe("blocked");
  expect(await lead.cli("worker", "close", "api")).toMatchObject({
    code: 4,
    error: { code: "worker_blocked", changed: "nothing", message: expect.stringContaining("Allow rm?") },
  });
});

test("after the handoff, mail stays queued and the stop waits until core no longer shows it working", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.signal("working");
  const closing = lead.ok("worker", "close", "api");
  await api.awaitRequest();
  await api.ok("handoff", "done");
  await lead.ok("send", "api", "one more thing");
  expect((await api.ok("inbox")).messages).toEqual([]);
  expect(kills(sandbox)).toEqual([]);

  await api.signal("idle");
  expect((await closing).workers).toMatchObject([{ stopped: true, unread: 1 }]);
});

test("work that resumes between the handoff and the commit voids it: it is kept, and another is requested", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const closing = lead.ok("worker", "close", "api");
  await api.awaitRequest();
  sandbox.faults.next("terminal.list", { nth: 2, before: () => api.ok("report", "working") });
  await api.ok("handoff", "first");
  await api.awaitRequest();
  expect(kills(sandbox)).toEqual([]);
  await api.cli("handoff", "second");
  await closing;
  expect(await lead.ok("worker", "show", "api")).toMatchObject({
    handoff: { summary: "second" },
    earlierHandoffs: [{ summary: "first" }],
  });
  expect(kills(sandbox)).toEqual([api.terminal]);
});

test("a handoff that nothing has followed needs no second one, and one that mail has followed does", async () => {
  const { lead } = await testTeam();
  const [api, web] = await Promise.all([startPuppet(lead, "api"), startPuppet(lead, "web")]);
  await Promise.all([api.ok("handoff", "ready"), web.ok("handoff", "ready")]);
  await lead.ok("send", "web", "more work");
  await web.ok("inbox");
  const { code, error } = await lead.cli("worker", "close", "--all", "--timeout", "1");
  expect([code, error.changed]).toEqual([7, "partly"]);
  expect(error.details.outcomes.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
    { name: "api", ok: true, result: { handoff: { summary: "ready" } } },
    { name: "web", ok: false, error: { code: "timeout" } },
  ]);
});

test("of several targets, an unknown outcome wins over an earlier failure", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  sandbox.faults.next("terminal.kill", { reply: "hang_up" });
  expect(await lead.cli("worker", "close", "typo", "api", "--no-handoff")).toMatchObject({
    code: 6,
    error: {
      changed: "unknown",
      details: { outcomes: [{ error: { code: "not_found" } }, { error: { code: "outcome_unknown" } }] },
    },
  });
});

test("the hold on its mail dies with a close that is killed", async () => {
  const { lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await api.signal("working");
  const closing = lead.start(["worker", "close", "api"]);
  await api.awaitRequest();
  await api.ok("handoff", "done");
  await lead.ok("send", "api", "still there?");
  closing.child.kill("SIGKILL");
  expect((await api.ok("inbox", "--wait")).messages).toMatchObject([{ text: "still there?" }]);
});

test("no kill goes with less than five seconds of the lease left", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...OBEDIENT);
  let ticks = 0;
  const racing = () => currentRuntime().steadyNow() + 11_000 * ticks++;
  await expect(closeWith(sandbox, lead, { steadyNow: racing }, { names: ["api"] })).rejects.toMatchObject({
    code: "busy",
  });
  expect(kills(sandbox)).toEqual([]);
  expect(await lead.ok("status")).toMatchObject({ workers: [{ stage: "submitted" }], fences: [] });
});

test("a subprocess never blocks a close, and is named if it outlives it", async () => {
  const { lead } = await testTeam({ coreVersion: "0.1.19" });
  const api = await startPuppet(lead, "api");
  const { pid } = await api.order("detach", { argv: ["sleep", "600"] });
  expect((await lead.ok("worker", "close", "api", "--no-handoff")).workers).toMatchObject([
    { survivors: [{ pid, command: "sleep 600" }] },
  ]);
});

test("a kept terminal's new shell is not ours: it and its pane are left", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok("worker", "start", "api", "--", ...DEAF);
  await sandbox.call("terminal.keep", { terminal, keep: true });
  const { pid } = sandbox.terminal(terminal);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => sandbox.terminal(terminal).pid ?? pid).not.toBe(pid);
  expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([
    { stopped: false, pane: "left", note: expect.stringContaining(terminal) },
  ]);
  expect(kills(sandbox)).toEqual([]);
  expect(tabsOf(sandbox)).toContainEqual(["api", terminal]);
});

test("nobody closes their own terminal or its ancestor", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  expect((await api.cli("worker", "close", "api")).error).toMatchObject({ code: "not_allowed" });
  expect((await actor(sandbox, api.terminal).cli("worker", "close", "api", "--no-handoff")).error).toMatchObject({
    code: "not_allowed",
  });
  const bare = { args: ["worker", "close", "api", "--no-handoff"], env: { HC_TERMINAL_ID: "", INTERCOM_TOKEN: "" } };
  expect((await api.order("cli", bare)).error).toMatchObject({ code: "not_allowed" });
  const child = await sandbox.openTerminal({ parent: api.terminal });
  expect((await actor(sandbox, child.address).cli("worker", "close", "api", "--no-handoff")).error).toMatchObject({
    code: "live_descendant",
  });
  expect(kills(sandbox)).toEqual([]);
});

test("on Windows the close of a running worker is refused, with a command that gives it up", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  const error = await closeWith(sandbox, lead, { platform: "win32" }, { names: ["api"] }).catch((error) => error);
  expect(error).toMatchObject({ code: "unsupported_platform", exitCode: 4, changed: "nothing" });
  const [, command = ""] = /`intercom (recover \w+ --abandon)`/.exec(error.hint) ?? [];
  expect(await lead.ok(...command.split(" "))).toMatchObject({ outcome: "abandoned" });
  expect(kills(sandbox)).toEqual([]);
});

test("on Windows a worker that has ended is closed, forgotten and purged", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const { id, terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  await sandbox.call("terminal.kill", { terminal });
  const client = new Client(currentRuntime({ env: lead.env, cwd: sandbox.root, platform: "win32" }));
  onTestFinished(() => client.close());
  expect((await runOperation(client, workerClose, { names: ["api"] })).workers).toMatchObject([
    { stopped: false, pane: "removed" },
  ]);
  await runOperation(client, workerForget, { name: "api" });
  await runOperation(client, workerPurge, { name: id, yes: true });
  await expect(lead.library.showWorker({ name: id })).rejects.toMatchObject({ code: "not_found" });
});

test("closing a worker that had ended is a change, when another target fails", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  await sandbox.app.closeTab(terminal);
  await sandbox.finished(terminal);
  await expect(lead.library.closeWorkers({ names: ["api", "nobody"] })).rejects.toMatchObject({ changed: "partly" });
});

test("a worker that is named twice is closed once", async () => {
  const { lead } = await testTeam();
  const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const { workers } = await lead.library.closeWorkers({ names: ["api", "API", id], noHandoff: true });
  expect(workers).toMatchObject([{ id, stopped: true }]);
});

test("a worker whose record was given up is not said to be closed", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.label", { reply: "hang_up" });
  const { details } = await lead.library.startWorker({ name: "api", argv: DEAF }).catch((error) => error);
  await lead.library.recover({ id: details.fence, abandon: true });
  expect((await lead.text("worker", "close", "api")).stdout).toBe(
    "Did not close api (t2). Its record was given up, so its terminal and pane were not touched, and it may still run.\n",
  );
  expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([
    { abandoned: true, stopped: false, pane: "left" },
  ]);
  expect(sandbox.terminal("t2").state).toBe("live");
});

test("when one target fails, the text still has the others' results in full", async () => {
  const { lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: OBEDIENT });
  expect((await lead.text("worker", "close", "api", "nobody")).stderr).toMatch(
    /1 of 2 failed\.\nClosed api \(t2\)\..*\| all done\nProven: [^\n]*\nnobody: The team/s,
  );
  await expect(lead.library.resumeWorkers({ names: ["api", "nobody"] })).rejects.toThrow(/\nResumed api \(t3/);
});
