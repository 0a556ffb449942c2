import { accessDenied, hasCode, IntercomError, isDenial, messageOf, systemCodeOf } from "../base/errors.ts";
import { keptLocked } from "./busy.ts";
import { isBusy, sqliteCodeOf } from "./sqlite.ts";

const SQLITE = { permission: 3, readOnly: 8, io: 10, corrupt: 11, full: 13, cantOpen: 14, notADatabase: 26 } as const;

/** Turns a storage failure into a coded error. Anything else, such as a mistake in a query, is returned unchanged. */
export function ledgerFault(path: string, error: unknown): unknown {
  if (error instanceof IntercomError) return error;
  const code = sqliteCodeOf(error);
  const system = code === undefined ? systemCodeOf(error) : undefined;
  if (isBusy(error)) return keptLocked(path, []);
  if (code === SQLITE.corrupt || code === SQLITE.notADatabase) return damaged(path, messageOf(error));
  const denied = code === SQLITE.permission || code === SQLITE.readOnly || code === SQLITE.cantOpen;
  if (denied || isDenial(error) || system === "EROFS") return accessDenied(`the ledger ${path}`, error);
  if (code === SQLITE.full || code === SQLITE.io || (system !== undefined && !system.startsWith("ERR_"))) {
    return new IntercomError("ledger_unavailable", `The ledger ${path} can't be used: ${messageOf(error)}.`, {
      hint: "Check that its folder exists and its disk has space, then give the command again.",
      cause: error,
    });
  }
  return error;
}

export function damaged(path: string, why: string): IntercomError {
  return new IntercomError("ledger_damaged", `The ledger ${path} is damaged (${why}). It was left as it is.`, {
    hint: "Restore it from a backup, or set INTERCOM_STATE_DIR to another folder to start afresh. Running workers are not affected, but a new ledger won't know them.",
  });
}

export function deleted(path: string): IntercomError {
  return new IntercomError(
    "ledger_unavailable",
    `The ledger ${path} was deleted or replaced while this program had it open.`,
    {
      hint: "Restart this program or agent, and it will use the ledger that is there now. A new ledger won't know the workers that are still running.",
    },
  );
}

export function tooNew(path: string, needed: number, ours: number): IntercomError {
  const message = `The ledger ${path} needs an Intercom that writes format ${needed}; this one writes ${ours}. It was left as it is.`;
  return new IntercomError("ledger_too_new", message, { hint: "Upgrade: npm install -g herdr-intercom@latest" });
}

/** Runs a clean-up write and ignores a failure of the ledger, which would hide the outcome of the real work. */
export function ifLedgerAllows(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (
      !hasCode(
        error,
        "busy",
        "access_denied",
        "ledger_unavailable",
        "ledger_damaged",
        "ledger_too_new",
        "too_many_open_files",
      )
    )
      throw error;
  }
}
