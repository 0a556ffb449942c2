import type { Database } from "./database.ts";
import { Table } from "./table.ts";
import type { Worker } from "./workers.ts";

/** What git showed in a worker's worktree. */
export type GitState =
  | {
      readonly known: true;
      /** What is checked out now, which the worker may have changed. Null is a detached HEAD. */
      readonly branch: string | null;
      readonly commitsAhead: number;
      /** The first hundred. */
      readonly uncommitted: readonly string[];
      readonly uncommittedCount: number;
    }
  | { readonly known: false; readonly why: string };

export interface Handoff {
  /** Also its receipt: the worker's call returns it, and a close looks for it in the transcript. */
  readonly id: string;
  readonly workerId: string;
  readonly recordId: string | null;
  /** Null for an imported one, so that it can never settle a close. */
  readonly epoch: number | null;
  /** The last screen, saved by Intercom, in place of the worker's own words. */
  readonly mechanical: boolean;
  /** The transcript's size when it was saved. The call's result comes after that. */
  readonly transcriptOffset: number;
  readonly savedMs: number;
  readonly git: GitState | null;
  readonly summary: string;
}

export class Handoffs extends Table<Handoff> {
  constructor(database: Database) {
    super(database, "handoffs", { mechanical: "boolean", git: "json", summary: "text" });
  }

  latestOf(workerId: string): Handoff | undefined {
    return this.one("workerId = ? ORDER BY rowid DESC", workerId);
  }

  /** The latest in the worker's own words. */
  latestWrittenBy(workerId: string): Handoff | undefined {
    return this.one("workerId = ? AND NOT mechanical ORDER BY rowid DESC", workerId);
  }

  /** The worker's own handoff, if it has had no input since. */
  freshOf(worker: Worker): Handoff | undefined {
    const handoff = this.latestWrittenBy(worker.id);
    return handoff?.epoch === worker.epoch ? handoff : undefined;
  }

  /** Newest first. */
  allOf(workerId: string): Handoff[] {
    return this.many("workerId = ? ORDER BY rowid DESC", workerId);
  }
}
