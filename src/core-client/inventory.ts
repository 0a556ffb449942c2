import { monotonicMs } from "../base/clock.ts";
import type { Queryable } from "./connection.ts";
import { protocolFault, quoted } from "./failures.ts";
import { MACHINE_WAIT_MS, type Machine } from "./methods.ts";
import type { Terminal } from "./terminal.ts";

/** Core's timer and ours need not agree to the millisecond. */
const TIMER_SLACK_MS = 100;

/** Every terminal that core still has a record of, on any machine, finished ones too. */
export interface Inventory {
  readonly terminals: ReadonlyMap<string, Terminal>;
  /** The terminals of a machine that is not connected are missing from `terminals`. */
  readonly machines: readonly Machine[];
  /** The connected machines that may not have answered. `terminals` has only what core last knew of them. */
  readonly silent: readonly string[];
  readonly hiddenFinished: number;
}

/**
 * Core's terminals at this moment, finished ones too. Unlike a list, this never waits for other machines, so their
 * terminals are only as core last knew them.
 */
export async function readTerminals(core: Queryable): Promise<ReadonlyMap<string, Terminal>> {
  return byAddress((await core.query("events.subscribe", {})).terminals);
}

/**
 * Asks the other machines too, which can take 3 s. The list copies the local terminals before that wait, and leaves
 * out a late machine without saying so. A snapshot is therefore taken after it.
 */
export async function readInventory(core: Queryable): Promise<Inventory> {
  const askedAt = monotonicMs();
  const { terminals, machines, hidden_finished } = await core.query("terminal.list", { all: true });
  const ranOut = monotonicMs() - askedAt >= MACHINE_WAIT_MS - TIMER_SLACK_MS;
  const listed = byAddress(terminals);
  const latest = await readTerminals(core);

  const [answered, known] = [machinesIn(listed), machinesIn(latest)];
  const silent = machines
    .filter(({ name, state }) => state === "connected" && !answered.has(name) && (ranOut || known.has(name)))
    .map(({ name }) => name);
  return { terminals: combine(listed, latest, machines), machines, silent, hiddenFinished: hidden_finished };
}

export function byAddress(terminals: readonly Terminal[]): Map<string, Terminal> {
  const map = new Map<string, Terminal>();
  for (const terminal of terminals) {
    if (map.has(terminal.address)) throw protocolFault(`a list that holds ${quoted(terminal.address)} twice`);
    map.set(terminal.address, terminal);
  }
  return map;
}

/** `box` for `box/t7`, and undefined for a local address. */
export function machineOf(address: string): string | undefined {
  return address.includes("/") ? address.split("/")[0] : undefined;
}

export function machinesIn(terminals: ReadonlyMap<string, Terminal>): Set<string> {
  return new Set([...terminals.keys()].flatMap((address) => machineOf(address) ?? []));
}

/**
 * Local terminals come from the snapshot. A machine's own answer counts before what core last knew of it. Nothing is
 * kept of a machine that is not connected: its terminals can't be ended from here, so they would block a close for good.
 */
function combine(
  listed: ReadonlyMap<string, Terminal>,
  latest: ReadonlyMap<string, Terminal>,
  machines: readonly Machine[],
): Map<string, Terminal> {
  const isReachable = (address: string): boolean =>
    !machines.some(({ name, state }) => name === machineOf(address) && state !== "connected");
  return new Map([
    ...[...latest].filter(([address]) => isReachable(address)),
    ...[...listed].filter(([address]) => machineOf(address) !== undefined),
  ]);
}
