// The logs of `setup` and `check`: one folder for each worker, in the state folder.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { systemCodeOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { recordPresence } from "../base/journal.ts";
import { printable } from "../base/text.ts";
import { ledgerFault } from "../ledger/faults.ts";
import type { TeamScope } from "../team/scope.ts";

const TAIL_LINES = 40;
const TAIL_CHARACTERS = 4000;
const LINE_CHARACTERS = 400;

type StateScope = Pick<TeamScope, "ledger">;

export function logFolderOf({ ledger }: StateScope, workerId: string): string {
  return join(ledger.stateDir, "logs", workerId);
}

/** A path that no other log has. The names sort by time. */
export function newLogPath(scope: Pick<TeamScope, "ledger" | "runtime">, workerId: string, kind: string): string {
  const time = new Date(scope.runtime.now()).toISOString().replace(/[-:.]/g, "");
  return join(logFolderOf(scope, workerId), `${newId(`${time}-${kind}-`)}.log`);
}

/** The paths of a worker's logs, oldest first. */
export function logsOf(scope: StateScope, workerId: string): string[] {
  const folder = logFolderOf(scope, workerId);
  try {
    return readdirSync(folder)
      .sort()
      .map((name) => join(folder, name));
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw ledgerFault(folder, error);
  }
}

/** Deletes a worker's logs, and returns their paths. */
export function dropLogs(scope: StateScope, workerId: string): string[] {
  const [folder, logs] = [logFolderOf(scope, workerId), logsOf(scope, workerId)];
  try {
    for (const log of logs) {
      rmSync(log, { force: true });
      recordPresence("file", log, true, false);
    }
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    throw ledgerFault(folder, error);
  }
  return logs;
}

/** The last lines of a program's output, without colours or control characters: safe to print and to mail. */
export function tailOf(output: Buffer): string {
  const lines = stripVTControlCharacters(output.toString())
    .trimEnd()
    .split("\n")
    .slice(-TAIL_LINES)
    // A progress bar redraws its line after a carriage return, and only its last state matters.
    .map((line) => bothEnds(printable(line.trimEnd().split("\r").at(-1) ?? "")));
  while (lines.join("\n").length > TAIL_CHARACTERS) lines.shift();
  return lines.join("\n");
}

/** A long line may begin with an error, or end with a test runner's summary. */
function bothEnds(line: string): string {
  const characters = [...line];
  if (characters.length <= LINE_CHARACTERS) return line;
  return [...characters.slice(0, LINE_CHARACTERS / 2), "…", ...characters.slice(-LINE_CHARACTERS / 2)].join("");
}
