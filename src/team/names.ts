import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { type Hint, hint } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { COORDINATOR, INTERCOM, type Party, USER } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { emptyTeamHint } from "./nearby.ts";
import type { TeamScope } from "./scope.ts";

export const RESERVED_NAMES: ReadonlySet<string> = new Set([COORDINATOR, USER, INTERCOM]);

/** Names that differ only in case or Unicode normalisation are one name. */
export function nameKey(name: string): string {
  if (/^[\w-]*$/.test(name)) return name.toLowerCase();
  return name.trim().normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().normalize("NFKC");
}

/** An id finds any worker of the team. A name finds the open worker of that name or, if there is none, the newest. */
export function findWorker({ ledger, team }: TeamScope, nameOrId: string): Worker | undefined {
  if (nameOrId.includes("\0")) return undefined;
  const byId = isWorkerId(nameOrId) ? ledger.workers.find(nameOrId) : undefined;
  return byId?.teamId === team.id ? byId : ledger.workers.named(team.id, nameKey(nameOrId));
}

export function isWorkerId(text: string): boolean {
  return /^w[0-9a-f]{10}$/.test(text);
}

export function requireWorker(scope: TeamScope, nameOrId: string): Worker {
  const worker = findWorker(scope, nameOrId);
  if (worker) return worker;
  const message = `The team at ${scope.team.root} has no worker named "${shorten(nameOrId, LIMITS.nameCharacters)}".`;
  throw new IntercomError("not_found", message, liveNames(scope));
}

/** The worker's record, if it is not closed. */
export function openRecordOf({ ledger }: TeamScope, workerId: string): TerminalRun | undefined {
  const record = ledger.records.latestOf(workerId);
  return record?.stage === "closed" ? undefined : record;
}

export function liveNames(scope: TeamScope): { hint: Hint; details: { workers: string[] } } {
  const workers = scope.ledger.workers.open(scope.team.id).map((worker) => worker.name);
  const advice =
    workers.length > 0
      ? hint`Its open workers are: ${workers.join(", ")}.`
      : hint`It has no open worker. ${emptyTeamHint(scope)}`;
  return { hint: advice, details: { workers } };
}

export function isWorkerParty(party: Party): boolean {
  return !RESERVED_NAMES.has(party);
}

/** A purged worker is known only by its id. A notice can also be about a task that has no worker yet. */
export function nameOfParty(ledger: Ledger, party: Party): string {
  return (isWorkerParty(party) ? (ledger.workers.nameOf(party) ?? ledger.tasks.nameOf(party)) : undefined) ?? party;
}

/** The record's worker, read again from the ledger. */
export function workerOf({ ledger }: TeamScope, record: TerminalRun): Worker {
  const worker = record.workerId === null ? undefined : ledger.workers.find(record.workerId);
  if (worker === undefined) throw new Error(`Record ${record.id} has no worker.`);
  return worker;
}
