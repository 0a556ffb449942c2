import { expect, test } from "vitest";
import { conflictOnce, liveGrandchild, mutationsOf, tabsOf } from "../support/layout.ts";
import { actor, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

const MONITOR = { open: ["monitor", "open"], close: ["monitor", "close"] };
const WORKER = {
  open: ["worker", "start", "api", "--task", "Build it", "--", ...OBEDIENT],
  close: ["worker", "close", "api"],
};
const SUBJECTS = [
  { subject: "the monitor", ...MONITOR },
  { subject: "a worker", ...WORKER },
];
const CASES = SUBJECTS.flatMap((subject) => [
  { ...subject, during: "open", method: "terminal.run" },
  { ...subject, during: "open", method: "doc.set" },
  { ...subject, during: "close", method: "terminal.kill" },
  { ...subject, during: "close", method: "doc.set" },
]);

const liveTerminals = (sandbox) => sandbox.terminals().filter(({ state }) => state === "live");
const placedTerminals = (sandbox) => tabsOf(sandbox).flatMap(([, ...terminals]) => terminals);

test.each(CASES)(
  "a reply to $method lost in the $during of $subject is fenced, never sent again, and recovered",
  async ({ open, close, during, method }) => {
    const { sandbox, lead } = await testTeam({ app: false });
    if (during === "close") await lead.ok(...open);
    sandbox.faults.next(method, { reply: "hang_up" });
    expect(await lead.cli(...(during === "open" ? open : close))).toMatchObject({
      code: 6,
      error: { code: "outcome_unknown", changed: "unknown" },
    });

    const sent = mutationsOf(sandbox);
    expect(await lead.cli(...open)).toMatchObject({ code: 6, error: { code: "fenced", changed: "nothing" } });
    expect(await lead.cli(...close)).toMatchObject({ code: 6, error: { code: "fenced" } });
    const { fences } = await lead.ok("recover");
    expect(fences).toMatchObject([{ evidence: expect.arrayContaining([expect.stringContaining("t2")]) }]);
    expect((await lead.ok("status")).fences).toMatchObject([{ id: fences[0].id }]);
    expect(mutationsOf(sandbox)).toEqual(sent);

    expect(await lead.ok("recover", fences[0].id)).toMatchObject({ outcome: during === "open" ? "opened" : "closed" });
    const sends = (all) => all.filter((name) => name === method).length;
    expect(sends(mutationsOf(sandbox))).toBe(sends(sent));
    expect((await lead.ok("recover")).fences).toEqual([]);
    const expected = during === "open" ? [lead.address, "t2"] : [lead.address];
    expect(liveTerminals(sandbox).map(({ address }) => address)).toEqual(expected);
    expect(placedTerminals(sandbox).sort()).toEqual(expected);
  },
);

test.each(CASES.filter(({ method }) => method === "doc.set"))(
  "a conflict in the $during of $subject is one write, and the same command finishes the job",
  async ({ open, close, during }) => {
    const { sandbox, lead } = await testTeam({ app: false });
    if (during === "close") await lead.ok(...open);
    const command = during === "open" ? open : close;
    const writes = sandbox.clientCalls("doc.set").length;
    conflictOnce(sandbox);
    expect(await lead.cli(...command)).toMatchObject({ code: 5, error: { code: "conflict", changed: "partly" } });
    expect(sandbox.clientCalls("doc.set")).toHaveLength(writes + 1);
    expect(await lead.ok("recover")).toMatchObject({ fences: [], unfinished: [{ terminal: "t2" }] });

    await lead.ok(...command);
    expect(placedTerminals(sandbox).includes("t2")).toBe(during === "open");
    expect(sandbox.clientCalls("terminal.run")).toHaveLength(1);
    expect(sandbox.clientCalls("terminal.kill")).toHaveLength(during === "open" ? 0 : 1);
  },
);

test("a run that never reached core is made by recover, and the worker gets its task once", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.run", { drop: true });
  const { error } = await lead.cli(...WORKER.open);
  expect((await lead.ok("status")).workers).toMatchObject([
    { state: "unknown", stage: "run_pending", fence: error.details.fence },
  ]);
  await lead.ok("recover", error.details.fence);
  expect(tabsOf(sandbox)).toEqual([
    ["lead", "t1"],
    ["api", "t2"],
  ]);
  await expect
    .poll(async () => (await lead.library.history()).messages)
    .toMatchObject([{ kind: "task", state: "delivered" }]);
});

test("a run that is still on its way when recover looks can't get a twin", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.run", { drop: true });
  const { fence } = (await lead.cli(...MONITOR.open)).error.details;
  const [{ params }] = sandbox.clientCalls("terminal.run");
  sandbox.faults.next("terminal.run", { before: () => sandbox.call("terminal.run", params) });
  expect((await lead.cli("recover", fence)).code).toBe(4);
  await lead.ok("recover", fence);
  expect(liveTerminals(sandbox)).toHaveLength(2);
});

test.each(["unavailable", "internal"])("core's %s is an unknown outcome", async (kind) => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.run", { reply: { error: kind } });
  expect(await lead.cli(...MONITOR.open)).toMatchObject({ code: 6, error: { changed: "unknown" } });
});

test("a refused run leaves nothing in the way", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.run", { refuse: "spawn_failed" });
  expect(await lead.cli(...WORKER.open)).toMatchObject({
    code: 4,
    error: { code: "core_refused", changed: "nothing" },
  });
  expect(await lead.ok("status")).toMatchObject({ workers: [], fences: [] });
  await lead.ok(...WORKER.open);
});

test("a query that fails after close_pending leaves a fence, with no kill sent", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok(...MONITOR.open);
  sandbox.faults.next("terminal.list", { nth: 2, drop: true });
  const { code, error } = await lead.cli(...MONITOR.close);
  expect([code, error.changed, error.done]).toMatchObject([3, "partly", [{ kind: "close_begun" }]]);
  expect((await lead.cli(...MONITOR.close)).code).toBe(6);
  expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
  expect(await lead.ok("recover", error.details.fence)).toMatchObject({ outcome: "closed" });
});

test("once a kill may have been sent, a refusal keeps the fence", async () => {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.ok(...MONITOR.open);
  sandbox.faults.next("terminal.kill", { drop: true });
  const { fence } = (await lead.cli(...MONITOR.close)).error.details;
  const grandchild = await liveGrandchild(sandbox, terminal);
  expect((await lead.cli("recover", fence)).error).toMatchObject({ code: "live_descendant" });
  expect(await lead.ok("recover")).toMatchObject({ fences: [{ id: fence, stage: "close_pending" }] });
  await sandbox.call("terminal.kill", { terminal: grandchild });
  await lead.ok("recover", fence);
  expect(sandbox.terminal(terminal).state).toBe("finished");
});

test("an operation that is merely under way is no fence", async () => {
  const { sandbox, lead } = await testTeam();
  const held = sandbox.faults.hold("terminal.run", "before");
  const opening = lead.ok(...MONITOR.open);
  await held.reached;
  expect(await lead.ok("recover")).toMatchObject({ fences: [], unfinished: [] });
  held.release();
  await opening;
});

test("abandoning keeps the handoff and touches nothing", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok(...WORKER.open);
  sandbox.faults.next("terminal.kill", { drop: true });
  const { fence } = (await lead.cli(...WORKER.close)).error.details;
  const sent = mutationsOf(sandbox);
  expect(await lead.ok("recover", fence, "--abandon")).toMatchObject({ outcome: "abandoned", stage: "closed" });
  expect(mutationsOf(sandbox)).toEqual(sent);
  expect((await lead.ok("worker", "show", "api")).handoff.summary).toBe("all done");
});

test("records on a wiped core are listed, and can only be abandoned", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  await sandbox.faults.wipe();
  const after = actor(sandbox, (await sandbox.openTerminal()).address);
  const { otherCores } = await after.ok("recover");
  expect(otherCores).toMatchObject([{ subject: "api (t2)" }]);
  expect((await after.cli("recover", otherCores[0].id)).code).toBe(4);
  await after.ok("recover", otherCores[0].id, "--abandon");
  expect((await after.ok("recover")).otherCores).toEqual([]);

  await sandbox.app.sync();
  await after.ok("takeover");
  const { stdout } = await after.text("status", "--all");
  expect([stdout.match(/^Team /gm).length, stdout.match(/\(you\)/g).length]).toEqual([2, 1]);
});
