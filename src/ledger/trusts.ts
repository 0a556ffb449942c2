import type { Database } from "./database.ts";

/** What a person agreed to for one project. */
export interface Trust {
  /** Of the repository and of the settings' exact text. */
  readonly digest: string;
  /** The settings that the digest covers, so that one that is later removed can be named. */
  readonly keys: readonly string[];
}

/** The projects whose settings a person has trusted, by root folder. Trust is the same on every core. */
export class Trusts {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  of(root: string): Trust | undefined {
    const row = this.#database.get<{ digest: string; keys: string }>(
      "SELECT digest, keys FROM trusts WHERE root = ?",
      root,
    );
    return row && { digest: row.digest, keys: JSON.parse(row.keys) };
  }

  save(root: string, { digest, keys }: Trust): void {
    const sql = "INSERT OR REPLACE INTO trusts (root, digest, keys) VALUES (?, ?, ?)";
    this.#database.run(sql, root, digest, JSON.stringify(keys));
  }

  remove(root: string): void {
    this.#database.run("DELETE FROM trusts WHERE root = ?", root);
  }
}
