import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** One entry of the attention list, as Intercom's processes have seen it come and go. It holds nobody's text. */
export interface Sighting {
  readonly id: number;
  readonly teamId: string;
  /** The entry's id. */
  readonly key: string;
  readonly reason: string;
  /** The task of a hold and the message of a question. The ledger shows when those ended, even if nobody was looking. */
  readonly taskId: string | null;
  readonly messageId: number | null;
  readonly sinceMs: number;
  /** When it began to need a person. */
  readonly personMs: number | null;
  /** A process has taken it on itself to run `notify`. */
  readonly notified: boolean;
  /** When it was last seen, to within a minute. */
  readonly seenMs: number;
  /** When it was first seen to be gone. */
  readonly goneMs: number | null;
}

export class Sightings extends Table<Sighting> {
  constructor(database: Database) {
    super(database, "sightings", { notified: "boolean" });
  }

  standing(teamId: string): Sighting[] {
    return this.many("teamId = ? AND goneMs IS NULL", teamId);
  }

  latest(teamId: string, key: string): Sighting | undefined {
    return this.one("teamId = ? AND key = ? ORDER BY id DESC", teamId, key);
  }

  /** Those that needed a person, and had not gone by that time. */
  ofPersonSince(teamId: string, sinceMs: number): Sighting[] {
    return this.many("teamId = ? AND personMs IS NOT NULL AND ifnull(goneMs >= ?, 1)", teamId, sinceMs);
  }
}
