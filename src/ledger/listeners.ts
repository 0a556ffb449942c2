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

  /** One lookup a topic: `DISTINCT` and `IN` would each build a temporary index, on the path of every message. */
  find(topics: readonly string[]): string[] {
    return [...new Set(topics.flatMap((topic) => this.#paths("SELECT path FROM listeners WHERE topic = ?", [topic])))];
  }

  all(): string[] {
    return this.#paths("SELECT DISTINCT path FROM listeners", []);
  }

  #paths(sql: string, values: readonly string[]): string[] {
    return this.#database.all<{ path: string }>(sql, ...values).map((row) => row.path);
  }
}
