// What people, programs and machines do around Intercom.
import { vi } from "vitest";
import { choose } from "./scenario.ts";

const local = ({ sandbox }, state) =>
  sandbox.terminals().filter((each) => each.state === state && !each.address.includes("/"));
const addresses = (terminals) => terminals.map(({ address }) => address);

/** A step on one of `candidates`, if there is any. */
const on = (candidates, act) => (world, step) => {
  const chosen = choose(candidates(world), step.pick);
  return chosen === undefined ? undefined : act(world, chosen, step);
};
const onPane = (act) => on((world) => world.placed(), act);
const onWorker = (act) => on((world) => world.workers(), act);

const runChild = ({ sandbox }, parent, outlive_parent) =>
  sandbox.call("terminal.run", { argv: ["cat"], parent, outlive_parent, no_notify: true });

/**
 * How a connected machine can miss a list. Core still knows the terminals of a `failing` one. A `stalled` one has
 * started them since core last heard from it, and uses up the list's 3 s: see clock.ts.
 */
const LINES = { sound: {}, failing: { failing: true }, stalled: { failing: true, lastKnown: [] } };

export function setMachine(world, connected, parent, line = "sound") {
  world.machine = { connected, parent, stalled: connected && line === "stalled" };
  const terminals = parent ? [{ address: "t1", parent }] : [];
  world.sandbox.faults.setMachines([
    { name: "box", state: connected ? "connected" : "unreachable", terminals, ...LINES[line] },
  ]);
}

export const OUTAGES = {
  restart: ({ sandbox }) => sandbox.faults.restartCore(),
  reboot: ({ sandbox }) => sandbox.faults.reboot(),
  async wipe(world, { keepId }) {
    await world.sandbox.faults.wipe({ keepId });
    world.judge.noteWipe(keepId);
    setMachine(world, true);
    await world.sandbox.app.sync();
  },
};

export const HAPPENINGS = {
  ...OUTAGES,
  drag: onPane(({ sandbox }, terminal) =>
    sandbox.app.dragDivider(terminal, 0.4).catch((error) => {
      if (!error.message.includes("has no divider")) throw error;
    }),
  ),
  retitle: onPane((world, terminal) => world.sandbox.app.retitlePane(terminal, world.unique("title"))),
  renameTab: onPane((world, terminal) => world.sandbox.app.renameTab(terminal, world.unique("tab"))),
  split: onPane(({ sandbox }, terminal, { side }) => sandbox.app.split(terminal, side)),
  move: onPane((world, terminal, { target, side }) =>
    world.sandbox.app.movePane(terminal, choose(world.placed(), target), side),
  ),
  closePane: onPane(({ sandbox }, terminal) => sandbox.app.closePane(terminal)),
  closeTab: onPane(({ sandbox }, terminal) => sandbox.app.closeTab(terminal)),
  /** Names prove nothing, so a stranger's tab may as well have a worker's. */
  openTab: ({ sandbox }) => sandbox.openTerminal({ tab: "api" }),
  appCatchesUp: ({ sandbox }) => sandbox.app.sync(),

  child: on(
    ({ judge }) => addresses(judge.running()),
    async (world, parent, { orphaned }) => {
      const { address } = await runChild(world, parent, false);
      if (!orphaned) return;
      await runChild(world, address, true);
      await world.sandbox.call("terminal.kill", { terminal: address });
    },
  ),
  /** A program dies by itself. */
  end: on(
    (world) => local(world, "live").filter(({ pid }) => pid !== null),
    async ({ sandbox }, { address, pid }) => {
      process.kill(pid, "SIGKILL");
      const hasEnded = ({ state, pid: now }) => state === "finished" || now !== pid;
      await vi.waitUntil(() => hasEnded(sandbox.terminal(address)), { interval: 2, timeout: 30_000 });
    },
  ),
  prune: on(
    (world) => addresses(local(world, "finished")),
    ({ sandbox }, address) => sandbox.faults.prune(address),
  ),
  keep: on(
    (world) => addresses(world.judge.running()).filter((address) => world.placed().includes(address)),
    ({ sandbox }, terminal) => sandbox.call("terminal.keep", { terminal, keep: true }),
  ),
  machine: (world, { pick, connected, hasChild, line }) =>
    setMachine(world, connected, hasChild ? choose(addresses(world.judge.running()), pick) : undefined, line),

  type: onWorker((world, worker) => world.type(worker)),
  /** Unlike the operation `send`, this can happen in the middle of another. */
  mail: onWorker(async (world, { name }) => {
    const text = world.unique("mail");
    const [sent] = await Promise.allSettled([world.lead.library.send({ to: name, text })]);
    if (sent.status === "fulfilled") world.accepted.push(text);
  }),
  readMail: onWorker((world, worker) => world.readMail(worker)),
  handOff: onWorker((world, worker) => world.handOff(worker)),
  /** A test can't make the kernel reuse a pid. To Intercom it looks the same if the recorded start time is another. */
  reusePid: onWorker((world, worker) => {
    const record = world.recordOf(worker);
    world.ledger.records.update(record, { process: { ...record.process, start: "1" } });
    worker.pidReused = true;
  }),
};
