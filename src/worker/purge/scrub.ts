// Deleted text can linger in two places: the write-ahead log, and the unused space of the ledger's own file.
import { monotonicMs } from "../../base/clock.ts";
import { hasCode } from "../../base/errors.ts";
import { pause } from "../../base/wait.ts";
import type { Database } from "../../ledger/database.ts";

/** Rewriting a ledger of this size holds other writers up for about a tenth of a second. */
const QUICK_REWRITE_BYTES = 16 * 1024 * 1024;
const LOG_WAIT_MS = 10_000;
/** Each try can hold writers up briefly, so they get longer than that between tries. */
const LOG_RETRY_MS = 100;

export interface Scrubbed {
  /** The file was rewritten, so its unused space holds nothing. */
  readonly rewritten: boolean;
  readonly logEmptied: boolean;
}

export function isQuickToRewrite(database: Database): boolean {
  return database.bytes() <= QUICK_REWRITE_BYTES;
}

export async function scrub(database: Database, rewrite: boolean, signal?: AbortSignal): Promise<Scrubbed> {
  const rewritten = rewrite && tryRewriting(database);
  const deadline = monotonicMs() + LOG_WAIT_MS;
  while (!database.emptyLog()) {
    if (monotonicMs() > deadline) return { rewritten, logEmptied: false };
    await pause(LOG_RETRY_MS, signal);
  }
  return { rewritten, logEmptied: true };
}

/** A rewrite needs room for a copy of the file, and a full disk must not prevent a purge. */
function tryRewriting(database: Database): boolean {
  try {
    database.rewrite();
    return true;
  } catch (error) {
    if (hasCode(error, "ledger_unavailable")) return false;
    throw error;
  }
}
