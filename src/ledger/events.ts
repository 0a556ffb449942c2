import type { ErrorCode } from "../base/errors.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** One line of `intercom log`. Mail is not repeated here: the log reads it from its own table. */
export interface LogEvent {
  readonly id: number;
  readonly teamId: string;
  readonly atMs: number;
  /** `coordinator`, `user`, or a worker's name. */
  readonly actor: string;
  readonly action: string;
  readonly subject: string | null;
  /** The worker that it concerns, so that a purge finds it. */
  readonly workerId: string | null;
  readonly outcome: "ok" | ErrorCode;
  /** The flags that skipped a check. */
  readonly overrides: readonly string[];
  readonly detail: string | null;
}

export class Events extends Table<LogEvent> {
  constructor(database: Database) {
    super(database, "events", { overrides: "json" });
  }

  /** The last `limit` events after `id`, oldest first. */
  after(teamId: string, id: number, limit: number): LogEvent[] {
    return this.many("teamId = ? AND id > ? ORDER BY id DESC LIMIT ?", teamId, id, limit).reverse();
  }
}
