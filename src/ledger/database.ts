import { statSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { monotonicMs } from "../base/clock.ts";
import { currentRuntime, type Runtime } from "../base/runtime.ts";
import { checkingOutside } from "../process/checks.ts";
import { type LockHolder, lockHolders } from "../process/lock-holders.ts";
import { keptLocked } from "./busy.ts";
import { damaged, deleted, ledgerFault, tooNew } from "./faults.ts";
import { MIGRATIONS } from "./schema.ts";
import { isBusy, openSqlite } from "./sqlite.ts";

export type Value = SQLInputValue;

const BUSY_TIMEOUT_MS = 10_000;
/**
 * How long SQLite itself waits for a lock before `#withRetries` tries again. Its pauses grow to 100 ms, so a
 * writer could sleep long after the lock is free. Each new try starts with short pauses again.
 */
const SQLITE_WAIT_MS = 53;
/** Half the default. A commit writes whole pages, and most of ours change only one short row in each. */
const PAGE_BYTES = 2048;
/** Each checkpoint waits for the disk. SQLite's default would make a sender wait every few hundred messages. */
const CHECKPOINT_PAGES = 8000;
/** The byte of the `-shm` file that a writer locks, in SQLite's WAL format. */
const WRITE_LOCK_BYTE = 120;

/** The ledger's file: its format, its transactions, and its failures as coded errors. */
export class Database {
  readonly path: string;
  readonly #handle: DatabaseSync;
  readonly #runtime: Runtime;
  readonly #format: number;
  readonly #statements = new Map<string, StatementSync>();
  /** The callbacks to run once the open transaction has committed. Undefined while no transaction is open. */
  #afterCommit: (() => void)[] | undefined;
  #durable = false;
  /** Tells the open file from a later one at the same path. */
  readonly #inode: number | undefined;

  constructor(path: string, migrations: readonly string[] = MIGRATIONS, runtime: Runtime = currentRuntime()) {
    this.#runtime = runtime;
    this.path = path;
    this.#format = migrations.length;
    this.#handle = this.#withRetries(() => openSqlite(path));
    try {
      this.#inode = this.#inodeAtPath();
      this.#withRetries(() => this.#upgrade(migrations));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Like `get`, it returns the driver's rows, which have no prototype. `Table` gives plain objects. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#withRetries(() => this.#prepare(sql).all(...values)) as Row[];
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#withRetries(() => this.#prepare(sql).get(...values)) as Row | undefined;
  }

  /** Runs one writing statement, in a transaction of its own unless one is open. Returns the last inserted rowid. */
  run(sql: string, ...values: Value[]): number {
    return this.transaction(() => Number(this.#prepare(sql).run(...values).lastInsertRowid));
  }

  /**
   * The commit survives the death of any process, but perhaps not a power cut. `work` must not await.
   * No process is checked under the write lock, so `work` runs again if it asks whether one lives.
   */
  transaction<T>(work: () => T): T {
    if (this.#afterCommit) return work();
    this.assertInPlace();
    return checkingOutside(
      (locked) => this.#exclusive(locked),
      () => {
        this.#assertWritable();
        return work();
      },
    );
  }

  /**
   * A transaction that is on disk when it returns. Use it for intents, handoffs and the commit of a close.
   * It can be part of another durable transaction. Inside an ordinary one it throws, as SQLite can't make that durable.
   */
  durably<T>(work: () => T): T {
    if (this.#durable && this.#afterCommit) return work();
    if (this.#afterCommit) throw new Error("durably() was called inside a transaction that is not durable");
    this.#withRetries(() => this.#handle.exec("PRAGMA synchronous = FULL"));
    this.#durable = true;
    try {
      return this.transaction(work);
    } finally {
      this.#durable = false;
      this.#handle.exec("PRAGMA synchronous = NORMAL");
    }
  }

  /** Throws if the file has been deleted or replaced. SQLite would go on using it, and no other process would see that. */
  assertInPlace(): void {
    if (this.#inodeAtPath() !== this.#inode) throw deleted(this.path);
  }

  /** Calls `act` after the open transaction commits, and never after a rollback. With none open, calls it at once. */
  afterCommit(act: () => void): void {
    if (this.#afterCommit) this.#afterCommit.push(act);
    else act();
  }

  /** It changes whenever another connection has committed something. */
  version(): number {
    return this.get<{ data_version: number }>("PRAGMA data_version")?.data_version ?? 0;
  }

  bytes(): number {
    const sql = "SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size";
    return this.get<{ bytes: number }>(sql)?.bytes ?? 0;
  }

  /** Rewrites the file without its unused space. No other process can write until it is done. */
  rewrite(): void {
    this.#withRetries(() => this.#handle.exec("VACUUM"));
  }

  /** Empties the write-ahead log, which holds earlier versions of pages. False if another process was in the way. */
  emptyLog(): boolean {
    // The first call does the copying, which blocks no writer. The second, which does, then has little left to do.
    this.get("PRAGMA wal_checkpoint(PASSIVE)");
    return this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0;
  }

  close(): void {
    this.#statements.clear();
    this.#handle.close();
  }

  #writers(): LockHolder[] {
    return lockHolders(this.#runtime, `${this.path}-shm`, WRITE_LOCK_BYTE);
  }

  #inodeAtPath(): number | undefined {
    return this.#withRetries(() => statSync(this.path, { throwIfNoEntry: false })?.ino);
  }

  #upgrade(migrations: readonly string[]): void {
    this.#handle.exec(`PRAGMA busy_timeout = ${SQLITE_WAIT_MS}`);
    if (this.#checkedFormat() < this.#format) {
      this.#handle.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA journal_mode = WAL`);
      this.#exclusive(() => {
        const format = this.#checkedFormat();
        for (const migration of migrations.slice(format)) this.#handle.exec(migration);
        this.#handle.exec(`PRAGMA user_version = ${Math.max(format, this.#format)}`);
      });
    }
    this.#handle.exec(
      `PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}`,
    );
  }

  /** The file's format, read before anything is written so that a file we can't use is left alone. */
  #checkedFormat(): number {
    const found = this.get<{ format: number; tables: number; ours: number }>(
      `SELECT (SELECT user_version FROM pragma_user_version) AS format, count(*) AS tables,
        count(*) FILTER (WHERE name = 'compatibility') AS ours FROM sqlite_schema`,
    );
    if (found?.ours) this.#assertWritable();
    else if (found && found.format > this.#format) throw tooNew(this.path, found.format, this.#format);
    else if (found?.tables) throw damaged(this.path, "it holds another program's tables");
    return found?.ours ? found.format : 0;
  }

  /** Checked in every transaction, as a newer Intercom may migrate the file under a running one. */
  #assertWritable(): void {
    const oldest = this.get<{ oldestWriter: number }>("SELECT oldestWriter FROM compatibility")?.oldestWriter;
    if (oldest === undefined) throw damaged(this.path, "its format is not recorded");
    if (oldest > this.#format) throw tooNew(this.path, oldest, this.#format);
  }

  #exclusive<T>(work: () => T): T {
    this.#withRetries(() => this.#prepare("BEGIN IMMEDIATE").run());
    const callbacks: (() => void)[] = [];
    this.#afterCommit = callbacks;
    let result: T;
    try {
      result = work();
      this.#prepare("COMMIT").run();
    } catch (error) {
      this.#rollBack();
      throw ledgerFault(this.path, error);
    } finally {
      this.#afterCommit = undefined;
    }
    for (const act of callbacks) act();
    return result;
  }

  #rollBack(): void {
    try {
      this.#handle.exec("ROLLBACK");
    } catch {
      // After a full disk or an I/O error SQLite has rolled back by itself.
    }
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (statement === undefined) {
      statement = this.#handle.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  /** `work` is tried again while the file is busy, so it must change nothing before it has its lock. */
  #withRetries<T>(work: () => T): T {
    for (let deadline: number | undefined; ; ) {
      try {
        return work();
      } catch (error) {
        deadline ??= monotonicMs() + BUSY_TIMEOUT_MS;
        if (!isBusy(error)) throw ledgerFault(this.path, error);
        if (monotonicMs() > deadline) throw keptLocked(this.path, this.#writers());
        // SQLite answers at once, without waiting, when two processes switch a new file to WAL together.
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  }
}
