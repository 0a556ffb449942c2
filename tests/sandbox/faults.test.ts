import { expect, test } from "vitest";
import { openWire } from "../contract/wire.ts";
import { testSandbox } from "../support/sandbox.ts";

const WRITE = { name: "herdr-app", value: { spaces: [] }, version: 0 };

async function setUp(options = {}) {
  const sandbox = await testSandbox({ app: false, ...options });
  return { sandbox, faults: sandbox.faults, wire: await openWire(sandbox.socket) };
}

test.each([
  [{ drop: true }, false, undefined],
  [{ refuse: "unavailable" }, false, expect.stringContaining('"kind":"unavailable"')],
  [{ reply: "hang_up" }, true, undefined],
  [{ reply: { error: "internal" } }, true, expect.stringContaining('"code":-32603')],
  [{ reply: "split" }, true, '{"id":1,"jsonrpc":"2.0","result":{"version":1}}'],
  [{ reply: "garbled" }, true, '{"id":1,"jsonrpc":"2.0",'],
  [{ reply: "miscorrelated" }, true, '{"id":"another call","jsonrpc":"2.0","result":{"version":1}}'],
])("%j: the call takes effect: %s", async (fault, written, reply) => {
  const { sandbox, faults, wire } = await setUp();
  faults.next("doc.set", fault);
  expect(await wire.ask("doc.set", WRITE)).toEqual(reply);
  expect(sandbox.document()).toEqual(written ? WRITE.value : null);
});

test("a silent call takes effect, and the next reply is to the next call", async () => {
  const { faults, wire } = await setUp();
  faults.next("doc.set", { reply: "silent" });
  wire.socket.write(`${JSON.stringify({ id: 0, method: "doc.set", params: WRITE })}\n`);
  expect(await wire.call("doc.get", { name: WRITE.name })).toMatchObject({ version: 1 });
});

test("a fault waits for its nth call, fires once, and spares the app", async () => {
  const { sandbox, faults, wire } = await setUp();
  const armed = faults.next("*", { nth: 2, refuse: "denied" });
  faults.next("*", { drop: true }).cancel();
  await sandbox.openTerminal();
  await wire.call("hello");
  expect(armed.fired).toBe(false);
  await expect(wire.call("server.status")).rejects.toMatchObject({ kind: "denied" });
  expect(await armed.done).toMatchObject({ method: "server.status" });
  await wire.call("hello");
});

test("a held call lets another writer come first", async () => {
  const { sandbox, faults, wire } = await setUp();
  const held = faults.hold("doc.set");
  const write = wire.call("doc.set", WRITE);
  await held.reached;
  await sandbox.openTerminal();
  held.release();
  await expect(write).rejects.toMatchObject({ kind: "conflict" });
});

test("a call runs although its client has gone, but not once core has restarted", async () => {
  const { sandbox, faults, wire } = await setUp();
  const restart = faults.next("doc.set", { before: faults.restartCore });
  await wire.ask("doc.set", WRITE);
  await restart.done;
  expect(sandbox.document()).toBeNull();
  const second = await openWire(sandbox.socket);
  const gone = faults.next("doc.set", { before: () => second.socket.destroy() });
  await second.ask("doc.set", WRITE);
  expect(await gone.done).toMatchObject({ outcome: "ok" });
});

test("a core that has stopped answering runs nothing until it goes on", async () => {
  const { sandbox, faults, wire } = await setUp();
  const goOn = faults.stopAnswering();
  const write = wire.call("doc.set", WRITE);
  await expect.poll(() => sandbox.clientCalls()).toHaveLength(1);
  expect(sandbox.document()).toBeNull();
  goOn();
  expect(await write).toEqual({ version: 1 });
});

test("a restart drops connections and resets pid and seq, and programs survive", async () => {
  const { sandbox, faults, wire } = await setUp();
  const { address, pid } = await sandbox.openTerminal();
  const before = await wire.call("server.status");
  await faults.restartCore();
  const again = await openWire(sandbox.socket);
  expect(await wire.nextLine()).toBeUndefined();
  expect(await again.call("server.status")).toMatchObject({
    core: before.core,
    pid: expect.toSatisfy((p) => p !== before.pid),
  });
  expect((await again.call("events.subscribe")).seq).toBeLessThan(2);
  expect(sandbox.terminal(address)).toMatchObject({ state: "live", pid });
  await sandbox.app.renameTab(address, "the app reconnects");
});

test("a reboot ends programs, gives kept terminals a shell, and the app leaves their panes", async () => {
  const { sandbox, faults } = await setUp();
  const [kept, plain] = [await sandbox.openTerminal(), await sandbox.openTerminal({ keep: false })];
  await faults.reboot();
  expect(sandbox.terminal(plain.address)).toMatchObject({ state: "finished", reason: "host_shutdown" });
  expect(sandbox.terminal(kept.address)).toMatchObject({ state: "live", pid: null });
  await expect.poll(() => sandbox.terminal(kept.address).pid).not.toBeNull();
  await sandbox.app.sync();
  expect(sandbox.document().spaces[0].tabs).toHaveLength(2);
});

test.each([false, true])("a wipe starts again at t1 (same id: %s)", async (keepId) => {
  const { sandbox, faults } = await setUp();
  await sandbox.openTerminal();
  const { id } = (await sandbox.call("hello")).core;
  await faults.wipe({ keepId });
  expect((await sandbox.call("hello")).core.id === id).toBe(keepId);
  expect(sandbox.document() !== null).toBe(keepId);
  expect(await sandbox.openTerminal()).toMatchObject({ address: "t1" });
});

test("a pruned parent leaves its child's link dangling, and a machine that is down hides its terminals", async () => {
  const { sandbox, faults, wire } = await setUp();
  faults.skipAddresses(19);
  await sandbox.call("terminal.run", { line: "exit", wait: true });
  await sandbox.openTerminal({ parent: "t1b", place: false });
  faults.prune("t1b");
  const terminals = [{ address: "t1", parent: "t1c" }];
  faults.setMachines([
    { name: "up", state: "connected", terminals },
    { name: "down", state: "unreachable", terminals },
  ]);
  expect(await wire.call("terminal.list", { all: true })).toMatchObject({
    terminals: [{ address: "t1c", parent: "t1b" }, { address: "up/t1" }],
    machines: [{ name: "up" }, { name: "down" }],
  });
});

test("subscribers get heartbeats, and `missed` on demand or when they fall behind", async () => {
  const { sandbox, faults, wire } = await setUp({ heartbeatMs: 20 });
  const { address: terminal } = await sandbox.openTerminal();
  await wire.call("events.subscribe");
  const missed = () => wire.notifications().filter(({ method }) => method === "missed");
  await expect.poll(() => wire.notifications().map(({ method }) => method)).toContain("heartbeat");
  faults.missEvents();
  await expect.poll(missed).toMatchObject([{ params: { terminals: [{ address: terminal }] } }]);
  wire.socket.pause();
  for (let n = 0; n < 2000; n++) await sandbox.call("terminal.label", { terminal, labels: { n: "x".repeat(2000) } });
  wire.socket.resume();
  await expect.poll(missed).toHaveLength(2);
});
