import type { Line } from "./line.ts";
import { asSeenAtHome } from "./mirror.ts";
import { newRecord, type TerminalRecord } from "./record.ts";
import { delay } from "./timing.ts";

/** How long a list waits for the machines. */
const LIST_WAIT_MS = 3000;

/** Another machine that core lists. Calls can't be sent to it. */
export interface Machine {
  readonly name: string;
  /** Its terminals are listed only while this is `connected`. */
  readonly state: string;
  /** Give each `address` without the machine's name. Give a `parent` as this core shows it: `t3`, or `machine/t3`. */
  readonly terminals?: readonly (Pick<TerminalRecord, "address"> & Partial<TerminalRecord>)[];
  /** What a subscription's snapshot holds of it. Default: `terminals` while it is connected, and otherwise none. */
  readonly lastKnown?: Machine["terminals"];
  /** How long it takes to answer a list. From 3000 on, the list leaves it out. Use `Infinity` for a dead line. */
  readonly delayMs?: number;
  /** It answers a list with an error, so the list leaves it out. */
  readonly failing?: boolean;
  /** Its host name. Default: `name`. */
  readonly host?: string;
}

export function machineView({ name, state, host = name }: Machine, version: string): object {
  const id = Buffer.from(name).toString("hex").padEnd(32, "0").slice(0, 32);
  return { name, state, id, version, target: name, host };
}

/** Asks all machines at once. Nothing marks the gap that a late or failing one leaves. */
export async function askMachines(machines: readonly Machine[], lines: readonly Line[]): Promise<TerminalRecord[]> {
  const joined = lines.map(async (line) => asSeenAtHome(line.name, (await line.list(LIST_WAIT_MS)) ?? []));
  return (await Promise.all([askListed(machines), ...joined])).flat();
}

async function askListed(machines: readonly Machine[]): Promise<TerminalRecord[]> {
  const asked = machines.filter(({ state }) => state === "connected");
  const slowestMs = Math.max(0, ...asked.map(({ delayMs = 0 }) => delayMs));
  if (slowestMs > 0) await delay(Math.min(slowestMs, LIST_WAIT_MS));
  return asked.filter(({ delayMs = 0, failing }) => delayMs < LIST_WAIT_MS && !failing).flatMap(remoteRecords);
}

export function remoteRecords({ name, state, terminals }: Machine): TerminalRecord[] {
  return state === "connected" ? recordsOn(name, terminals) : [];
}

export function lastKnownRecords(machine: Machine): TerminalRecord[] {
  return machine.lastKnown ? recordsOn(machine.name, machine.lastKnown) : remoteRecords(machine);
}

function recordsOn(name: string, terminals: Machine["terminals"] = []): TerminalRecord[] {
  return terminals.map((fields) => newRecord({ created_ms: 1, ...fields, address: `${name}/${fields.address}` }));
}
