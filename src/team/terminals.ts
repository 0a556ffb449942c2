import { type Queryable, refusalKind } from "../core-client/connection.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { sameTerminal, type TerminalRef } from "../ledger/teams.ts";

export function refOf(terminal: Terminal): TerminalRef {
  return { address: terminal.address, createdMs: terminal.created_ms };
}

/** Undefined only when core says that it has no such terminal. A failed query throws, as it proves nothing. */
export async function findTerminal(core: Queryable, address: string): Promise<Terminal | undefined> {
  try {
    return await core.query("terminal.get", { terminal: address });
  } catch (error) {
    if (refusalKind(error) === "not_found") return undefined;
    throw error;
  }
}

/** Whether core's record at that address is still this very terminal, and live. */
export function isLiveAs(ref: TerminalRef, terminal: Terminal | undefined): boolean {
  return terminal?.state === "live" && sameTerminal(ref, refOf(terminal));
}

export async function isLive(core: Queryable, ref: TerminalRef): Promise<boolean> {
  return isLiveAs(ref, await findTerminal(core, ref.address));
}
