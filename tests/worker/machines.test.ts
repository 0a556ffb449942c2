import { expect, test } from "vitest";
import { DEAF, testTeam } from "../support/team.ts";

const STALLED = { name: "box", state: "connected", delayMs: Number.POSITIVE_INFINITY };

async function teamWithWorker() {
  const { sandbox, lead } = await testTeam();
  const { terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
  return {
    sandbox,
    lead,
    terminal,
    child: [{ address: "t1", parent: terminal }],
    close: (...flags) => lead.cli("worker", "close", "api", "--no-handoff", ...flags),
    kills: () => sandbox.clientCalls("terminal.kill"),
  };
}

test("a live child on a connected machine that misses the list refuses the close, and can't be waived", async () => {
  const { sandbox, child, close, kills } = await teamWithWorker();
  sandbox.faults.setMachines([{ ...STALLED, terminals: child }]);
  expect((await close("--ignore", "box")).error).toMatchObject({
    code: "live_descendant",
    details: { descendants: ["box/t1"] },
  });
  expect(kills()).toEqual([]);
});

test("a list that took its full time proves nothing about the machine that it lacks, until that is waived", async () => {
  const { sandbox, child, close, kills } = await teamWithWorker();
  const prompt = { name: "near", state: "connected", terminals: [{ address: "t1" }] };
  sandbox.faults.setMachines([prompt, { ...STALLED, terminals: child, lastKnown: [] }]);
  expect((await close()).error).toMatchObject({
    code: "inventory_incomplete",
    changed: "nothing",
    hint: expect.stringContaining("--ignore box"),
    details: { doubts: ["box"] },
  });
  expect(kills()).toEqual([]);
  expect((await close("--ignore", "box")).result.workers).toMatchObject([{ waived: ["box"] }]);
}, 60_000);

test("a machine that fails the list at once is in doubt too, if core knows of any terminal there", async () => {
  const { sandbox, child, close } = await teamWithWorker();
  const lastKnown = [{ address: "t9" }];
  sandbox.faults.setMachines([{ name: "box", state: "connected", failing: true, terminals: child, lastKnown }]);
  expect((await close()).error).toMatchObject({ code: "inventory_incomplete", details: { doubts: ["box"] } });
});

test("what core last knew of a machine yields to its answer, and can be waived once it is unreachable", async () => {
  const { sandbox, child, close } = await teamWithWorker();
  const ended = [{ ...child[0], state: "finished" }];
  sandbox.faults.setMachines([
    { name: "near", state: "connected", terminals: ended, lastKnown: child },
    { name: "box", state: "unreachable", lastKnown: child },
  ]);
  expect((await close()).error).toMatchObject({ code: "inventory_incomplete", details: { doubts: ["box"] } });
  expect((await close("--ignore", "box")).code).toBe(0);
});

test("a local child that starts while the last list waits for a machine refuses the close", async () => {
  const { sandbox, lead, terminal, close, kills } = await teamWithWorker();
  sandbox.faults.setMachines([{ name: "box", state: "connected", delayMs: 20, terminals: [{ address: "t1" }] }]);
  const isLast = ({ method }) => method === "terminal.list";
  sandbox.faults.next(isLast, { nth: 3, after: () => sandbox.call("terminal.run", { argv: DEAF, parent: terminal }) });
  expect((await close()).error).toMatchObject({ code: "live_descendant" });
  expect(kills()).toEqual([]);
  expect((await lead.library.status()).fences).toEqual([]);
});

test("a newer terminal that a peer started doesn't hold up a close", async () => {
  const { sandbox, close } = await teamWithWorker();
  expect(sandbox.faults.runFromPeer("laptop/t3", DEAF)).toMatchObject({ parent: "laptop/t3", state: "live" });
  expect((await close()).result.workers).toMatchObject([{ waived: [] }]);
});

test("commands that need only this machine's terminals don't ask the others", async () => {
  const { sandbox, lead, terminal, close } = await teamWithWorker();
  sandbox.faults.setMachines([STALLED]);
  expect((await lead.library.status()).workers).toMatchObject([{ terminal }]);
  await lead.ok("worker", "show", "api");
  await lead.ok("recover");
  await lead.ok("monitor", "open");
  await lead.ok("monitor", "open");
  await sandbox.call("terminal.kill", { terminal });
  await lead.ok("worker", "resume", "api");
  await sandbox.call("terminal.kill", { terminal: (await lead.library.status()).workers[0].terminal });
  expect((await close()).code).toBe(0);
  expect(sandbox.clientCalls("terminal.list")).toEqual([]);
});
