import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/**
 * `moving` is saved before the target is touched, and stays after a crash. `merged` is saved only once git has shown
 * the commit in the target. A `dropped` move never reached the target, and has no files left in a checkout.
 */
export type MergeState = "moving" | "merged" | "dropped";

/** One attempt to move a target branch to the commit that merges a worker's work. */
export interface Merge {
  readonly id: string;
  readonly teamId: string;
  readonly workerId: string;
  /** The real path of the `.git` folder that all of the repository's checkouts share. */
  readonly repository: string;
  /** The branch's short name, such as `main`. */
  readonly target: string;
  /** The worker's commit. */
  readonly head: string;
  /** The target's tip that `commit` was built on. */
  readonly tip: string;
  /** The merge commit, or the squashed one. */
  readonly commit: string;
  /** False if no check is configured. */
  readonly checked: boolean;
  readonly state: MergeState;
  /** The checkout that may hold files of `commit`. It is saved just before the first of them is written. */
  readonly checkout: string | null;
  readonly atMs: number;
  /** The paths at which a person had already staged the same change there. They are never taken back. */
  readonly spared: readonly string[];
}

export class Merges extends Table<Merge> {
  constructor(database: Database) {
    super(database, "merges", { checked: "boolean", spared: "json" });
  }

  /** The worker's merges that reached their target, newest first. */
  mergedOf(workerId: string): Merge[] {
    return this.many("workerId = ? AND state = 'merged' ORDER BY rowid DESC", workerId);
  }

  /** The merges of this commit that reached their target, by any worker, newest first. */
  mergedOfHead(repository: string, head: string): Merge[] {
    return this.many("head = ? AND repository = ? AND state = 'merged' ORDER BY rowid DESC", head, repository);
  }

  /** The team's merges that have reached their target since that time, oldest first. */
  mergedSince(teamId: string, sinceMs: number): Merge[] {
    return this.many("teamId = ? AND state = 'merged' AND atMs >= ? ORDER BY rowid", teamId, sinceMs);
  }

  /** The moves of all teams that are under way or have stopped part of the way, oldest first. */
  moving(): Merge[] {
    return this.many("state = 'moving' ORDER BY atMs");
  }
}
