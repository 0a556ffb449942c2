import type { Database } from "./database.ts";
import type { Message } from "./messages.ts";

/**
 * - `sent`: it was pushed, and the outcome is unknown.
 * - `absent`: the machine's ledger has since shown that it lacks the message, so it may be pushed again.
 * - `stored`: the machine has it, and its recipient there has not read it.
 * - `pulled`: it came from the machine, which is told once it has been read.
 */
export type CrossingStep = "sent" | "absent" | "stored" | "pulled";

export interface Crossing extends Pick<Message, "id" | "recipient" | "state" | "origin" | "sentMs"> {
  readonly step: CrossingStep;
}

/** The messages that are on their way to or from another machine. A row ends once both ledgers show it as read. */
export class Crossings {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  of(machineId: string): Crossing[] {
    const sql = `SELECT id, step, recipient, state, origin, sentMs FROM crossings JOIN messages ON id = messageId
      WHERE machineId = ? ORDER BY messageId`;
    return this.#database.all(sql, machineId);
  }

  stepOf(machineId: string, messageId: number): CrossingStep | undefined {
    const sql = "SELECT step FROM crossings WHERE machineId = ? AND messageId = ?";
    return this.#database.get<{ step: CrossingStep }>(sql, machineId, messageId)?.step;
  }

  /** The queued mail of the machine's open workers that it is not known to have. Oldest first. */
  unsent(teamId: string, machineId: string): { id: number; step: "sent" | "absent" | null }[] {
    const sql = `SELECT messages.id, step FROM records
      JOIN messages INDEXED BY queuedMessages ON messages.teamId = records.teamId AND recipient = workerId AND state = 'queued'
      LEFT JOIN crossings ON machineId = ? AND messageId = messages.id
      WHERE records.teamId = ? AND stage <> 'closed' AND stage <> 'run_pending' AND remote ->> 'machine' = ?
        AND step IS NOT 'stored'
      ORDER BY messages.id`;
    return this.#database.all(sql, machineId, teamId, machineId);
  }

  set(machineId: string, messageId: number, step: CrossingStep): void {
    this.#database.run("INSERT OR REPLACE INTO crossings VALUES (?, ?, ?)", machineId, messageId, step);
  }

  end(machineId: string, messageId: number): void {
    this.#database.run("DELETE FROM crossings WHERE machineId = ? AND messageId = ?", machineId, messageId);
  }
}
