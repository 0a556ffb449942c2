import type { GitState } from "../git/types.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";
import type { Worker } from "./workers.ts";

export interface Handoff {
  /** The worker's call returns this id as a receipt, and a close looks for it in the transcript. */
  readonly id: string;
  readonly workerId: string;
  readonly recordId: string | null;
  /** Null for an imported handoff, so that a close never accepts it as current. */
  readonly epoch: number | null;
  /** True if Intercom saved the worker's last screen in place of a summary by the worker. */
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

  /** The latest handoff that the worker wrote itself. */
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
