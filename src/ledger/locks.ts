import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { digest } from "../base/ids.ts";
import { lookUntil } from "../base/wait.ts";
import { ledgerFault } from "./faults.ts";
import { isBusy, openSqlite } from "./sqlite.ts";

export interface Lock {
  release(): void;
}

export interface LockRequest {
  readonly name: string;
  /** What the lock guards, as the subject of a sentence. */
  readonly subject: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

/**
 * A lock is an exclusive transaction on an empty SQLite file of its own, so the system frees it when its holder dies.
 * The files are never deleted: two processes could then hold two different files of one name.
 */
export class Locks {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, "locks");
  }

  async hold<T>({ name, subject, timeoutMs, signal }: LockRequest, work: () => Promise<T>): Promise<T> {
    const lock = await lookUntil(() => this.tryAcquire(name), timeoutMs, signal);
    if (lock === undefined) {
      throw new IntercomError("busy", `${subject} is busy with another Intercom command.`, {
        hint: "Give the command again when that one has ended. `intercom status` shows what is under way.",
      });
    }
    try {
      return await work();
    } finally {
      lock.release();
    }
  }

  tryAcquire(name: string): Lock | undefined {
    return this.#take(name, "BEGIN EXCLUSIVE");
  }

  /** Keeps holders out, but not others who only look, so that none of those is taken for a holder. */
  tryShare(name: string): Lock | undefined {
    return this.#take(name, "BEGIN; SELECT 1 FROM sqlite_schema");
  }

  #take(name: string, begin: string): Lock | undefined {
    const path = join(this.#folder, fileNameOf(name));
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      return lockFile(path, begin);
    } catch (error) {
      if (isBusy(error)) return undefined;
      throw ledgerFault(path, error);
    }
  }
}

/** A plain name is its own file name, which spares the most frequent commands from loading node:crypto. */
function fileNameOf(name: string): string {
  return /^[a-z]+ [a-z0-9-]{1,64}$/.test(name) ? name.replace(" ", ".") : digest(name);
}

function lockFile(path: string, begin: string): Lock {
  const handle = openSqlite(path);
  try {
    handle.exec(`PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; ${begin}`);
  } catch (error) {
    handle.close();
    throw error;
  }
  return { release: () => handle.close() };
}
