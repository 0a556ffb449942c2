import { closeSync, openSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { systemCodeOf } from "../base/errors.ts";
import { sqliteDriver } from "../base/sqlite-driver.ts";

/**
 * Opens a SQLite file, creating it with mode 0600.
 * Keep the handle for as long as its statements: the fallback driver closes a handle that is garbage-collected.
 */
export function openSqlite(path: string): DatabaseSync {
  const driver = sqliteDriver();
  try {
    // `wx` opens only a new file. Closing any descriptor of a file in use would drop this process's locks on it.
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (systemCodeOf(error) !== "EEXIST") throw error;
  }
  return new driver.DatabaseSync(path);
}

/** Loads the driver ahead of its first use, as an upgrade may remove the fallback's files. A failure is reported at that use. */
export function preloadSqlite(): void {
  try {
    sqliteDriver();
  } catch {
    // `openSqlite` tries again.
  }
}

/** SQLite's primary result code. */
export function sqliteCodeOf(error: unknown): number | undefined {
  const code = error instanceof Error && "errcode" in error ? error.errcode : undefined;
  return typeof code === "number" ? code & 0xff : undefined;
}

export function isBusy(error: unknown): boolean {
  const SQLITE_BUSY = 5;
  return sqliteCodeOf(error) === SQLITE_BUSY;
}
