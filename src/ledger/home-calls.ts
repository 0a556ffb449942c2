import type { ProcessClaim } from "./claims.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** One change that a team's home has asked of this machine. Its id is home's, and is never run twice. */
export interface HomeCall {
  readonly id: string;
  readonly workerId: string | null;
  readonly atMs: number;
  /** The process that runs it. Null if home called it off before it arrived. */
  readonly runner: ProcessClaim | null;
  readonly calledOff: boolean;
  /** As it was sent home. Null while it runs, and if its process was killed. */
  readonly outcome: object | null;
}

export class HomeCalls extends Table<HomeCall> {
  constructor(database: Database) {
    super(database, "homeCalls", { runner: "json", calledOff: "boolean", outcome: "json" });
  }
}
