import type { Runtime } from "../base/runtime.ts";
import { mayLive, type ProcessIdentity } from "../process/identity.ts";
import type { Database } from "./database.ts";

/**
 * Which agent has which conversation open, as reported from inside each agent, whether or not it is a worker.
 * The agents themselves don't stop two processes from opening one conversation.
 */
export class Conversations {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Records the agent's one open conversation, replacing its last. Also deletes the rows of agents that have ended. */
  hold(runtime: Runtime, id: string, process: ProcessIdentity, transcript: string | null = null): void {
    const own = JSON.stringify(process);
    const outdated = this.#database
      .all<{ process: string }>("SELECT DISTINCT process FROM conversations")
      .filter((row) => row.process === own || !mayLive(runtime, JSON.parse(row.process)));
    this.#database.transaction(() => {
      for (const row of outdated) this.#database.run("DELETE FROM conversations WHERE process = ?", row.process);
      this.#database.run(
        "INSERT OR IGNORE INTO conversations (id, process, transcript) VALUES (?, ?, ?)",
        id,
        own,
        transcript,
      );
    });
  }

  heldBy(process: ProcessIdentity): { readonly id: string; readonly transcript: string | null } | undefined {
    const sql = "SELECT id, transcript FROM conversations WHERE process = ?";
    const row = this.#database.get<{ id: string; transcript: string | null }>(sql, JSON.stringify(process));
    return row && { ...row };
  }

  holdersOf(id: string): ProcessIdentity[] {
    const rows = this.#database.all<{ process: string }>("SELECT process FROM conversations WHERE id = ?", id);
    return rows.map((row) => JSON.parse(row.process));
  }

  remove(id: string): void {
    this.#database.run("DELETE FROM conversations WHERE id = ?", id);
  }
}
