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

interface EventFilter {
  /** The id of the worker that the events concern. */
  readonly party?: string | null;
  readonly afterId?: number;
  readonly sinceMs?: number;
}

export class Events extends Table<LogEvent> {
  constructor(database: Database) {
    super(database, "events", { overrides: "json" });
  }

  /** The team's last `limit` events that pass the filter, oldest first. */
  recent(teamId: string, { party = null, afterId = 0, sinceMs = 0 }: EventFilter, limit: number): LogEvent[] {
    const clause = "teamId = ? AND id > ? AND atMs >= ? AND (? IS NULL OR workerId = ?) ORDER BY id DESC LIMIT ?";
    return this.many(clause, teamId, afterId, sinceMs, party, party, limit).reverse();
  }
}
