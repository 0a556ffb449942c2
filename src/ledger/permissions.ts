import type { Answer } from "../hosts/permission.ts";
import type { ProcessClaim } from "./claims.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** A worker's open permission dialog, which its adapter can answer for a person. */
export interface Permission {
  readonly id: string;
  readonly workerId: string;
  /** The process that waits for the answer. The request ends with it. */
  readonly holder: ProcessClaim;
  readonly answer: Answer | null;
  /** The holder has taken the answer to its agent. */
  readonly taken: boolean;
  readonly tool: string;
  /** The tool's whole input, as JSON. */
  readonly input: string;
}

/** What a person is shown of it. */
export type Offer = Pick<Permission, "id" | "tool" | "input">;

export class Permissions extends Table<Permission> {
  constructor(database: Database) {
    super(database, "permissions", { holder: "json", taken: "boolean", tool: "text" });
  }

  /** Oldest first. */
  of(workerId: string): Permission[] {
    return this.many("workerId = ? ORDER BY rowid", workerId);
  }
}
