// An operation that stopped part of the way is continued as it was asked for, and its refusals can be acted on.
import { expect, test } from "vitest";
import { conflictOnce, mutationsOf, tabsOf } from "../support/layout.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

test.each([
  ["task", { task: "other", argv: DEAF }],
  ["command", { task: "first", argv: [...DEAF, "-u"] }],
  ["folder", { task: "first", argv: DEAF, cwd: ".." }],
])("an unfinished start is not finished by one with another %s, which would be dropped", async (what, other) => {
  const { sandbox, lead } = await testTeam({ app: false });
  const start = (input) => lead.library.startWorker({ name: "api", ...input });
  sandbox.faults.next("doc.set", { before: () => sandbox.setDocument(sandbox.documentText()) });
  await expect(start({ task: "first", argv: DEAF })).rejects.toMatchObject({ code: "conflict" });

  const refusal = { code: "name_taken", changed: "nothing", message: expect.stringContaining(`another ${what}`) };
  await expect(start(other)).rejects.toMatchObject(refusal);
  await expect(start({ task: "first", argv: DEAF })).resolves.toMatchObject({ stage: "submitted" });
  expect(sandbox.clientCalls("terminal.run")).toHaveLength(1);
});

test("when recover is refused after a lost kill, the fence holds, and recover takes the flag that is asked for", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const close = (ignore) => lead.library.closeWorkers({ names: ["api"], noHandoff: true, ignore });
  await lead.library.startWorker({ name: "api", argv: DEAF });
  sandbox.faults.next("terminal.kill", { drop: true });
  const { details } = await close([]).catch((error) => error);
  sandbox.faults.setMachines([{ name: "box", state: "unreachable" }]);
  await expect(close(["box"])).rejects.toMatchObject({ code: "fenced" });

  const refusal = { code: "inventory_incomplete", hint: expect.stringContaining("--ignore box") };
  await expect(lead.library.recover({ id: details.fence })).rejects.toMatchObject(refusal);
  expect((await lead.library.status()).workers).toMatchObject([{ stage: "close_pending" }]);
  await expect(close(["box"])).rejects.toMatchObject({ code: "fenced" });
  expect(await lead.ok("recover", details.fence, "--ignore", "box")).toMatchObject({ outcome: "closed" });
});

async function fencedStart(sandbox, lead, fault) {
  sandbox.faults.next("terminal.run", fault);
  const { details } = await lead.library.startWorker({ name: "api", argv: DEAF }).catch((error) => error);
  return { id: details.fence };
}

test("recover runs nothing that it couldn't give a pane", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const fence = await fencedStart(sandbox, lead, { drop: true });
  const hidden = actor(sandbox, (await sandbox.openTerminal({ place: false })).address);
  const sent = mutationsOf(sandbox);
  await expect(hidden.library.recover(fence)).rejects.toMatchObject({ code: "not_placed", changed: "nothing" });
  expect(mutationsOf(sandbox)).toEqual(sent);
  await expect(lead.library.recover(fence)).resolves.toMatchObject({ outcome: "opened", note: null });
});

test("recover keeps the fence while the terminal that it finds has no program", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const fence = await fencedStart(sandbox, lead, { reply: "hang_up" });
  await sandbox.call("terminal.keep", { terminal: "t2", keep: true });
  sandbox.faults.next("events.subscribe", {
    before: async () => {
      process.kill(sandbox.terminal("t2").pid, "SIGKILL");
      await expect.poll(() => sandbox.terminal("t2"), { interval: 5 }).toMatchObject({ state: "live", pid: null });
    },
  });
  await expect(lead.library.recover(fence)).rejects.toMatchObject({ code: "busy", changed: "nothing" });
  expect((await lead.library.status()).fences).toMatchObject([{ ...fence, stage: "run_pending" }]);
});

test("recover says so when the program that it finds has ended", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const fence = await fencedStart(sandbox, lead, { reply: "hang_up" });
  await sandbox.call("terminal.kill", { terminal: "t2" });
  expect((await lead.library.recover(fence)).note).toContain("already ended");
  expect(tabsOf(sandbox)).toEqual([["lead", "t1"]]);
});

test("a monitor whose panel has become impossible is finished in a tab, as the hint says", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  conflictOnce(sandbox);
  await expect(lead.library.openMonitor()).rejects.toMatchObject({ code: "conflict" });
  const document = sandbox.document();
  document.spaces[0].tabs[0].root.children.push({ id: "stack", type: "stack", children: [] });
  sandbox.setDocument(document);
  await expect(lead.library.openMonitor()).rejects.toMatchObject({ hint: expect.stringContaining("--placement tab") });
  await expect(lead.library.openMonitor({ placement: "tab" })).resolves.toMatchObject({ placement: "tab" });
  expect(tabsOf(sandbox).at(-1)).toEqual(["Intercom monitor", "t2"]);
});

test("a start that fails only in its last look says that the worker was started", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const afterLabels = ({ method }) => method === "terminal.get" && sandbox.clientCalls("terminal.label").length > 0;
  sandbox.faults.next(afterLabels, { nth: 2, drop: true });
  await expect(lead.library.startWorker({ name: "api", argv: DEAF })).rejects.toMatchObject({
    code: "core_unreachable",
    changed: "partly",
    message: expect.stringContaining("api (t2) was started"),
  });
  expect((await lead.library.status()).workers).toMatchObject([{ stage: "submitted" }]);
});

test("recover doesn't take a kept terminal for its own, as its program may have been replaced", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const fence = await fencedStart(sandbox, lead, { reply: "hang_up" });
  await sandbox.call("terminal.keep", { terminal: "t2", keep: true });
  await expect(lead.library.recover(fence)).rejects.toMatchObject({
    code: "identity_changed",
    hint: expect.stringContaining("hc kill t2"),
  });
  await sandbox.call("terminal.kill", { terminal: "t2" });
  await expect(lead.library.recover(fence)).resolves.toMatchObject({ stage: "submitted" });
});

test("a hung worker can be closed although core refuses to show its screen", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  sandbox.faults.next("terminal.read", { refuse: "unavailable" });
  expect((await lead.library.closeWorkers({ names: ["api"], noHandoff: true })).workers).toMatchObject([
    { stopped: true, handoff: { mechanical: true, summary: expect.stringContaining("could not be read") } },
  ]);
});

async function startThatDiedUnplaced() {
  const { sandbox, lead } = await testTeam({ app: false });
  conflictOnce(sandbox);
  await expect(lead.library.startWorker({ name: "api", argv: DEAF })).rejects.toMatchObject({ code: "conflict" });
  await sandbox.call("terminal.kill", { terminal: "t2" });
  return { sandbox, lead };
}

test("a start that is continued after its program has ended claims no tab, and runs nothing", async () => {
  const { sandbox, lead } = await startThatDiedUnplaced();
  expect((await lead.text("worker", "start", "api", "--", ...DEAF)).stdout).toMatch(
    /^api \(t2, command\) ended before its start was finished, so nothing was run and no tab was added\./,
  );
  expect([tabsOf(sandbox), sandbox.clientCalls("terminal.run").length]).toEqual([[["lead", "t1"]], 1]);
});

test("a resume runs a worker afresh whose program ended before its start was finished", async () => {
  const { sandbox, lead } = await startThatDiedUnplaced();
  expect((await lead.library.resumeWorkers({ names: ["api"] })).workers).toMatchObject([{ terminal: "t3" }]);
  expect(tabsOf(sandbox).slice(1)).toEqual([["api", "t3"]]);
  expect((await lead.library.fences()).unfinished).toEqual([]);
});
