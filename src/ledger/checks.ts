import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** The latest result of the set-up and the check on one tree. */
export interface Check {
  /** A digest of the repository, the tree and the commands. */
  readonly id: string;
  /** The worker for whose merge it ran. The log is kept under that worker. */
  readonly workerId: string;
  readonly ok: boolean;
  /** The last command that ran. */
  readonly step: "setup" | "check";
  readonly exitCode: number | null;
  readonly atMs: number;
  readonly log: string;
  readonly line: string;
  /** How it ended, in plain words. */
  readonly ending: string;
  /** The end of a failure's log. */
  readonly tail: string;
}

export class Checks extends Table<Check> {
  constructor(database: Database) {
    super(database, "checks", { ok: "boolean", line: "text", ending: "text", tail: "text" });
  }

  keep(check: Check): void {
    this.database.transaction(() => {
      this.remove("id = ?", check.id);
      this.insert(check);
    });
  }
}
