// Drops the logs of set-ups and checks.
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { entriesOf } from "../hosts/common/folders.ts";
import { dropLogs, logFolderOf, logsOf } from "../project/logs.ts";
import type { Context } from "../team/context.ts";

/** Gives their paths. A saved result of a check names its log, so it goes first. */
export function takeLogs(context: Context, workerId: string, dryRun: boolean): string[] {
  const logs = logsOf(context, workerId);
  if (dryRun || logs.length === 0) return logs;
  context.ledger.checks.remove("workerId = ?", workerId);
  return dropLogs(context, workerId);
}

/**
 * A start whose set-up fails deletes its worker, and leaves the log that its error names. Nothing then says which team
 * it was for, so only its age counts.
 */
export function takeLogsOfFailedStarts(context: Context, writtenByMs: number, dryRun: boolean): string[] {
  const isOld = (log: string): boolean =>
    Math.floor(statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? 0) <= writtenByMs;
  return entriesOf(dirname(logFolderOf(context, "any")))
    .filter((entry) => entry.isDirectory() && context.ledger.workers.nameOf(entry.name) === undefined)
    .filter(({ name }) => logsOf(context, name).every(isOld))
    .flatMap(({ name }) => takeLogs(context, name, dryRun));
}
