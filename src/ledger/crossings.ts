import type { Database } from "./database.ts";
import type { Message } from "./messages.ts";

/**
 * - `sent`: it was pushed, and the outcome is unknown.
 * - `absent`: the machine's ledger has since shown that it lacks the message, so it may be pushed again.
 * - `stored`: the machine has it, and its recipient there has not read it.
 * - `pulled`: it came from the machine, which is told once it has been read.
 */
export type CrossingStep = "sent" | "absent" | "stored" | "pulled";

export type Crossing = Pick<Message, "id" | "state" | "origin" | "sentMs">;

const COLUMNS = "id, state, origin, sentMs";
const OF_MACHINE = "FROM crossings CROSS JOIN messages ON id = messageId WHERE machineId = ?";
const TO_WORKERS = "recipient IN (SELECT value FROM json_each(?))";

/** The messages that are on their way to or from another machine. A row ends once both ledgers show it as read. */
export class Crossings {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** The mail from the machine that has been read here. */
  readHere(machineId: string): Crossing[] {
    return this.#database.all(`SELECT ${COLUMNS} ${OF_MACHINE} AND step = 'pulled' AND state <> 'queued'`, machineId);
  }

  /** The mail to these workers that has been pushed, and that the machine is not known to have. */
  inDoubt(machineId: string, workerIds: readonly string[]): Crossing[] {
    const sql = `SELECT ${COLUMNS} ${OF_MACHINE} AND step IN ('sent', 'absent') AND ${TO_WORKERS}`;
    return this.#database.all(sql, machineId, JSON.stringify(workerIds));
  }

  /** The oldest mail that lies unread with these workers. */
  oldestStored(machineId: string, workerIds: readonly string[], limit: number): Crossing[] {
    const sql = `SELECT ${COLUMNS} ${OF_MACHINE} AND step = 'stored' AND ${TO_WORKERS} ORDER BY messageId LIMIT +?`;
    return this.#database.all(sql, machineId, JSON.stringify(workerIds), limit);
  }

  /** For each of these workers, the first message after `afterId` that lies unread with it. */
  nextStored(machineId: string, workerIds: readonly string[], afterId: number): Crossing[] {
    // SQLite takes the other columns from the row that has the minimum.
    const sql = `SELECT min(id) AS id, state, origin, sentMs ${OF_MACHINE} AND step = 'stored' AND ${TO_WORKERS}
      AND messageId > ? GROUP BY recipient`;
    return this.#database.all(sql, machineId, JSON.stringify(workerIds), afterId);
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
