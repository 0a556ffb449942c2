import { newRecord, type TerminalRecord } from "./record.ts";

/** Another machine that core lists. Calls can't be sent to it. */
export interface Machine {
  readonly name: string;
  /** Its terminals are listed only while this is `connected`. */
  readonly state: string;
  /** Give each `address` without the machine's name. Give a `parent` as this core shows it: `t3`, or `machine/t3`. */
  readonly terminals?: readonly (Pick<TerminalRecord, "address"> & Partial<TerminalRecord>)[];
}

export function machineView({ name, state }: Machine, version: string): object {
  const id = Buffer.from(name).toString("hex").padEnd(32, "0").slice(0, 32);
  return { name, state, id, version, target: name, host: name };
}

export function remoteRecords({ name, state, terminals = [] }: Machine): TerminalRecord[] {
  if (state !== "connected") return [];
  return terminals.map((fields) => newRecord({ created_ms: 1, ...fields, address: `${name}/${fields.address}` }));
}
