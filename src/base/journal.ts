// What an operation has written. Whatever writes to the ledger, core, a file or git reports it here, and
// `team/changes.ts` decides which of those writes are changes.
import { AsyncLocalStorage } from "node:async_hooks";
import { lstatSync } from "node:fs";

/** One write that has taken effect. */
export interface Write<Thing extends object = object> {
  /** The kind of thing that was written: a table of the ledger, `core`, `file`, `worktree` or `branch`. */
  readonly place: string;
  readonly id: string | number;
  /** What is known of it before the write. Null if the write created it. */
  readonly before: Partial<Thing> | null;
  /** The fields that were written. Null if the write deleted it. */
  readonly after: Partial<Thing> | null;
}

/** The journals of the running operation and of those that it is part of. Operations that run at once each see their own. */
const journals = new AsyncLocalStorage<readonly Write[][]>();

/** Runs `work`, and adds to `journal` everything that it writes. */
export function withJournal<T>(journal: Write[], work: () => T): T {
  return journals.run([...(journals.getStore() ?? []), journal], work);
}

/** Runs `work`, and adds what it writes to none of the running operation's journals. */
export function outsideJournals<T>(work: () => T): T {
  return journals.run([], work);
}

export function recordWrite(write: Write): void {
  for (const journal of journals.getStore() ?? []) journal.push(write);
}

/** Records that something was created or deleted, given whether it existed before and whether it does now. */
export function recordPresence(place: string, id: string, existed: boolean, exists: boolean): void {
  if (existed !== exists) recordWrite({ place, id, before: existed ? {} : null, after: exists ? {} : null });
}

/** Runs work that creates or deletes `path`. It looks at the path afterwards, as work that fails may still have done so. */
export async function recordingPath<T>(place: string, path: string, work: () => Promise<T>): Promise<T> {
  const exists = (): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  const existed = exists();
  try {
    return await work();
  } finally {
    recordPresence(place, path, existed, exists());
  }
}

/** One write for each thing, from its first state to its last. A thing that was created and deleted again has none. */
export function netWrites(journal: readonly Write[]): Write[] {
  const net = new Map<string, Write>();
  for (const write of journal) {
    const key = `${write.place} ${write.id}`;
    const earlier = net.get(key) ?? { before: write.before, after: write.before };
    net.set(key, { ...write, before: earlier.before, after: write.after && { ...earlier.after, ...write.after } });
  }
  return [...net.values()].filter(({ before, after }) => before !== null || after !== null);
}
