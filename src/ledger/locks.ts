import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { monotonicMs } from "../base/clock.ts";
import { digest } from "../base/ids.ts";
import { hint, step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { Wakeup } from "../base/wait.ts";
import { lockHolders } from "../process/lock-holders.ts";
import { busy } from "./busy.ts";
import { ledgerFault } from "./faults.ts";
import { isBusy, openSqlite } from "./sqlite.ts";

const LONGEST_GAP_MS = 25;
/** An edit of the layout takes two locks. */
const SPARES = 2;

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
  readonly #runtime: Runtime;
  readonly #held = new Set<string>();
  readonly #waiters = new Set<{ readonly name: string; readonly wakeup: Wakeup }>();
  /** The last released locks' files, kept open for their next use. Opening one each time makes a rename 17% slower. */
  readonly #spares: { readonly name: string; readonly handle: DatabaseSync }[] = [];

  constructor(stateDir: string, runtime: Runtime) {
    this.#runtime = runtime;
    this.#folder = join(stateDir, "locks");
  }

  async hold<T>(request: LockRequest, work: () => Promise<T>): Promise<T> {
    const lock = this.tryAcquire(request.name) ?? (await this.#await(request));
    if (lock === undefined) {
      throw busy(
        `${request.subject} is busy with another Intercom command.`,
        lockHolders(this.#runtime, this.#pathOf(request.name)),
        hint`Give the command again when that one has ended. ${step("status")} shows what is under way.`,
      );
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

  /**
   * A shared lock, for finding out whether anyone holds the exclusive one. Shared locks don't block each other, so
   * two processes that check at the same time don't mistake each other for a holder.
   */
  tryShare(name: string): Lock | undefined {
    return this.#take(name, "BEGIN; SELECT 1 FROM sqlite_schema");
  }

  #take(name: string, begin: string): Lock | undefined {
    const path = this.#pathOf(name);
    let handle: DatabaseSync | undefined;
    try {
      const spare = this.#takeSpare(name);
      handle = spare ?? this.#open(path);
      handle.exec(spare ? begin : `PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY; ${begin}`);
    } catch (error) {
      handle?.close();
      if (isBusy(error)) return undefined;
      throw ledgerFault(path, error);
    }
    this.#held.add(name);
    return { release: () => this.#release(name, handle) };
  }

  close(): void {
    for (const { handle } of this.#spares.splice(0)) handle.close();
  }

  /** Polls, because another process can't announce its release. A release in this process wakes the first waiter. */
  async #await({ name, timeoutMs, signal }: LockRequest): Promise<Lock | undefined> {
    const deadline = monotonicMs() + timeoutMs;
    const waiter = { name, wakeup: new Wakeup() };
    this.#waiters.add(waiter);
    try {
      for (let gapMs = 1; monotonicMs() < deadline; gapMs = Math.min(2 * gapMs, LONGEST_GAP_MS)) {
        await waiter.wakeup.wait(gapMs, signal);
        const lock = this.#held.has(name) ? undefined : this.tryAcquire(name);
        if (lock) return lock;
      }
      return undefined;
    } finally {
      this.#waiters.delete(waiter);
    }
  }

  #pathOf(name: string): string {
    return join(this.#folder, fileNameOf(name));
  }

  #open(path: string): DatabaseSync {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return openSqlite(path);
  }

  #takeSpare(name: string): DatabaseSync | undefined {
    const index = this.#spares.findIndex((spare) => spare.name === name);
    return index < 0 ? undefined : this.#spares.splice(index, 1)[0]?.handle;
  }

  #release(name: string, handle: DatabaseSync): void {
    if (this.#spares.push({ name, handle }) > SPARES) this.#spares.shift()?.handle.close();
    this.#held.delete(name);
    handle.exec("ROLLBACK");
    [...this.#waiters].find((waiter) => waiter.name === name)?.wakeup.notify();
  }
}

/**
 * A simple name is used as it is, so that frequent commands need not load node:crypto.
 * Never change these file names: workers that run an older Intercom lock the same files.
 */
function fileNameOf(name: string): string {
  return /^[a-z]+ [a-z0-9-]{1,64}$/.test(name) ? name.replace(" ", ".") : digest(name);
}
