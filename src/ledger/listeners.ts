import type { Database } from "./database.ts";

/** Where the link's listeners are, by topic. */
export class Listeners {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(path: string, topic: string): void {
    this.#database.run("INSERT OR IGNORE INTO listeners (topic, path) VALUES (?, ?)", topic, path);
  }

  remove(path: string, topic?: string): void {
    this.#database.run("DELETE FROM listeners WHERE path = ? AND topic = coalesce(?, topic)", path, topic ?? null);
  }

  find(topics: readonly string[]): string[] {
    const sql = "SELECT path FROM listeners WHERE topic = ?";
    const rows = topics.flatMap((topic) => this.#database.all<{ path: string }>(sql, topic));
    return [...new Set(rows.map(({ path }) => path))];
  }

  all(): string[] {
    return this.#database.all<{ path: string }>("SELECT DISTINCT path FROM listeners").map(({ path }) => path);
  }
}
