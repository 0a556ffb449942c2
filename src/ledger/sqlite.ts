import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import type { DatabaseSync } from "node:sqlite";
import { IntercomError, systemCodeOf } from "../base/errors.ts";

type Driver = { readonly DatabaseSync: typeof DatabaseSync };

let driver: Driver | undefined;

/**
 * Opens a SQLite file, creating it with mode 0600.
 * Keep the handle for as long as its statements: the fallback driver closes a handle that is garbage-collected.
 */
export function openSqlite(path: string): DatabaseSync {
  driver ??= builtInDriver() ?? fallbackDriver();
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
    driver ??= builtInDriver() ?? fallbackDriver();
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

function builtInDriver(): Driver | undefined {
  const { emitWarning } = process;
  process.emitWarning = (warning: string | Error, ...rest: unknown[]): void => {
    if (!String(warning).includes("SQLite is an experimental")) Reflect.apply(emitWarning, process, [warning, ...rest]);
  };
  try {
    return process.getBuiltinModule("node:sqlite");
  } finally {
    process.emitWarning = emitWarning;
  }
}

function fallbackDriver(): Driver {
  try {
    return createRequire(import.meta.url)("@photostructure/sqlite");
  } catch (cause) {
    throw new IntercomError("ledger_unavailable", "This Node has no SQLite, and @photostructure/sqlite did not load.", {
      hint: "Use Node 22.13 or later, or install Intercom again with its optional dependencies.",
      cause,
    });
  }
}
