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

  /** In pairs, as a message has two topics. `DISTINCT` and `IN` would each build a temporary index for it. */
  find(topics: readonly string[]): string[] {
    const sql = "SELECT path FROM listeners WHERE topic = ? UNION ALL SELECT path FROM listeners WHERE topic = ?";
    const paths = new Set<string>();
    for (let at = 0; at < topics.length; at += 2) {
      const rows = this.#database.all<{ path: string }>(sql, topics[at] ?? null, topics[at + 1] ?? null);
      for (const { path } of rows) paths.add(path);
    }
    return [...paths];
  }

  all(): string[] {
    return this.#database.all<{ path: string }>("SELECT DISTINCT path FROM listeners").map(({ path }) => path);
  }
}
