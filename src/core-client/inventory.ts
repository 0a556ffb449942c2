import type { CoreConnection } from "./connection.ts";
import { protocolFault, quoted } from "./failures.ts";
import type { Machine } from "./methods.ts";
import type { Terminal } from "./terminal.ts";

/** Every terminal that core still has a record of, finished ones too. */
export interface Inventory {
  readonly terminals: ReadonlyMap<string, Terminal>;
  /** The terminals of a machine that is not connected are missing from `terminals`. */
  readonly machines: readonly Machine[];
  readonly hiddenFinished: number;
}

export async function readInventory(connection: Pick<CoreConnection, "query">): Promise<Inventory> {
  const { terminals, machines, hidden_finished } = await connection.query("terminal.list", { all: true });
  return { terminals: byAddress(terminals), machines, hiddenFinished: hidden_finished };
}

export function byAddress(terminals: readonly Terminal[]): Map<string, Terminal> {
  const map = new Map<string, Terminal>();
  for (const terminal of terminals) {
    if (map.has(terminal.address)) throw protocolFault(`a list that holds ${quoted(terminal.address)} twice`);
    map.set(terminal.address, terminal);
  }
  return map;
}
