// When each worker was forgotten. An earlier version, which may still be in use, saves no time.
import type { Worker } from "../ledger/workers.ts";
import { nameKey } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

export interface Dated {
  readonly worker: Worker;
  /** Where it had to be worked out, it is never earlier than the true time. */
  readonly forgottenMs: number;
}

export function forgottenWorkers({ ledger, runtime, team }: TeamScope): Dated[] {
  // That version logged only the name or the id as it was typed. Of several such lines the last one counts.
  const lines = ledger.events.many("teamId = ? AND action = 'worker forget' AND outcome = 'ok' ORDER BY atMs", team.id);
  const logged = new Map(lines.map(({ subject, atMs }) => [nameKey(subject ?? ""), atMs]));
  return ledger.workers.many("teamId = ? AND forgotten ORDER BY rowid", team.id).map((worker) => {
    // A time before its last close is from before a resume.
    const closedMs = ledger.records.latestOf(worker.id)?.closedMs ?? worker.createdMs;
    const isCurrent = (ms: number): boolean => ms >= closedMs;
    const fromLog = Math.max(logged.get(worker.id) ?? 0, logged.get(worker.nameKey) ?? 0);
    return { worker, forgottenMs: [worker.forgottenMs ?? 0, fromLog].find(isCurrent) ?? runtime.now() };
  });
}
