import type { Database } from "./database.ts";

export interface PortBlock {
  readonly first: number;
  /** The worktree that has it. */
  readonly path: string;
}

/** Which worktree has which ports, across all of the user's teams. */
export class Ports {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  of(path: string): number | undefined {
    return this.#database.get<PortBlock>("SELECT first, path FROM ports WHERE path = ?", path)?.first;
  }

  all(): PortBlock[] {
    return this.#database.all<PortBlock>("SELECT first, path FROM ports ORDER BY first");
  }

  /** Takes the block from any worktree that had it. */
  assign({ first, path }: PortBlock): void {
    this.#database.run("INSERT OR REPLACE INTO ports (first, path) VALUES (?, ?)", first, path);
  }

  release(path: string): void {
    this.#database.run("DELETE FROM ports WHERE path = ?", path);
  }
}
