import { hasCode } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { findEntry, identityOf, type ProcessIdentity, processTable } from "./identity.ts";
import type { ProcessEntry, ProcessTable } from "./table.ts";

/** The process and then its ancestors, as far up as they are visible. Empty if the process has ended. */
export function ancestry(runtime: Runtime, pid: number): ProcessIdentity[] {
  const table = processTable(runtime);
  const chain = new Map<number, ProcessIdentity>();
  for (let entry = findEntry(table, pid); entry && !chain.has(entry.pid); entry = parentOf(table, entry)) {
    chain.set(entry.pid, identityOf(table, entry));
  }
  return [...chain.values()];
}

/** All running descendants, parents before their children. A process whose parent has ended is not found. */
export function descendants(runtime: Runtime, pid: number): (ProcessIdentity & { command: string })[] {
  const table = processTable(runtime);
  const found = new Map<number, ProcessEntry>();
  const parents = new Set([pid]);
  for (const parent of parents) {
    for (const child of table.children(parent)) {
      if (child.pid !== pid) found.set(child.pid, child);
      parents.add(child.pid);
    }
  }
  return [...found.values()].map((entry) => ({ ...identityOf(table, entry), command: table.command(entry.pid) ?? "" }));
}

/**
 * The program and its arguments, joined by spaces. The process controls this text, so pass it through `printable`
 * before showing it.
 */
export function commandOf(runtime: Runtime, pid: number): string | undefined {
  const table = processTable(runtime);
  return findEntry(table, pid) && table.command(pid);
}

/** A process's arguments, so that a word in a prompt is not taken for a flag. Empty if the process has ended. */
export function argumentsOf(runtime: Runtime, pid: number): string[] {
  const table = processTable(runtime);
  return findEntry(table, pid) ? table.arguments(pid) : [];
}

function parentOf(table: ProcessTable, { parent }: ProcessEntry): ProcessEntry | undefined {
  try {
    return parent > 0 ? table.entry(parent) : undefined;
  } catch (error) {
    if (hasCode(error, "access_denied")) return undefined;
    throw error;
  }
}
