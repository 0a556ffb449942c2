import { createRequire } from "node:module";
import type { DatabaseSync } from "node:sqlite";
import { IntercomError } from "./errors.ts";

type Driver = { readonly DatabaseSync: typeof DatabaseSync };

let driver: Driver | undefined;

/** Node's own SQLite, or the optional package for a Node that has none. */
export function sqliteDriver(): Driver {
  driver ??= builtInDriver() ?? fallbackDriver();
  return driver;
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
