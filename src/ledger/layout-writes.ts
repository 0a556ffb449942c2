import type { Database } from "./database.ts";

export interface LayoutWrite {
  readonly atMs: number;
  /** A terminal whose `where` label will show that the app has read the write. Null if none will. */
  readonly witness: string | null;
}

/** Intercom's last write to each core's layout, for the cores on which it has seen an app. */
export class LayoutWrites {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  lastOn(coreId: string): LayoutWrite | undefined {
    return this.#database.get<LayoutWrite>("SELECT atMs, witness FROM layoutWrites WHERE coreId = ?", coreId);
  }

  save(coreId: string, { atMs, witness }: LayoutWrite): void {
    const sql = "INSERT OR REPLACE INTO layoutWrites (coreId, atMs, witness) VALUES (?, ?, ?)";
    this.#database.run(sql, coreId, atMs, witness);
  }
}
