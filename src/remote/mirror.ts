// Keeps home's rows of a worker and its run like those on the worker's machine. Call these in a durable transaction.

import { newToken } from "../base/ids.ts";
import type { Usage } from "../hosts/usage.ts";
import type { Machine } from "../ledger/machines.ts";
import type { ProgramEnd, TerminalRun } from "../ledger/records.ts";
import type { RemoteWorker, Seen } from "../ledger/remote.ts";
import type { Worker } from "../ledger/workers.ts";
import { archive } from "../lifecycle/archive.ts";
import { readIfUnlocked } from "../lifecycle/fence.ts";
import { workerOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";
import { seenNow } from "../worker/remote-state.ts";
import type { Reading, Shown } from "./protocol.ts";

type ShownRun = NonNullable<Shown["run"]>;

export function mirrorWorker(scope: TeamScope, machine: Machine, workerId: string, reading: Reading): void {
  const { ledger, runtime } = scope;
  const worker = ledger.workers.find(workerId);
  if (!worker?.remote || worker.remote.serial > reading.serial) return;
  const shown = reading.workers.find(({ id }) => id === workerId);
  const report = reading.reports.find((each) => each.workerId === workerId);
  const { name, heard, skewMs } = machine;
  const before = worker.remote.seen;
  const seen = shown
    ? seenHere(shown, worker.remote, skewMs, report?.atMs)
    : before && { ...before, worktree: null, keptBranch: null };

  const kept = report
    ? { status: report.status, summary: report.summary, atMs: Math.min(runtime.now(), report.atMs + skewMs) }
    : worker.report;
  ledger.workers.update(worker, {
    remote: { ...worker.remote, name, heard, trouble: null, serial: reading.serial, seen },
    ...(shown && { cwd: shown.cwd, model: shown.model, activity: shown.activity }),
    report: kept && shown?.isReportOutdated ? { ...kept, outdated: true } : kept,
  });
  if (shown) saveUsage(scope, worker, shown.usage);

  const record = ledger.records.latestOf(workerId);
  // A fence stays until `recover`, and a start that has not been sent yet is unknown there.
  const isSettled = record && !record.remote?.call && (record.stage !== "run_pending" || shown?.run?.id === record.id);
  // The mail that is still to come may hold the run's last words.
  if (record && !shown?.run?.isBusy && !reading.more) {
    if (isSettled) mirrorRun(scope, workerId, shown);
    else if (shown?.run?.id === record.id) noteEndBehindFence(scope, record, shown.run);
  }
  // Only a forget takes a worktree from its worker, and its reply may have been lost.
  const wasForgotten = before?.worktree && shown && !shown.seen.worktree && record?.stage === "closed";
  if (wasForgotten && !worker.forgotten && !ledger.tasks.unsettledOf(workerId))
    ledger.workers.update(worker, { forgotten: true, forgottenMs: runtime.now() });
  const wasTrusted = seenNow(runtime, worker) !== undefined;
  if (!wasTrusted || JSON.stringify(seen) !== JSON.stringify(before)) announce(scope, workerId);
}

/** `shown` is undefined if the machine's ledger lacks the worker. */
export function mirrorRun(scope: TeamScope, workerId: string, shown: Shown | undefined): void {
  const { ledger } = scope;
  const [worker, record] = [ledger.workers.find(workerId), ledger.records.latestOf(workerId)];
  if (!worker?.remote || !record?.remote) return;
  const run = shown?.run;
  if (run?.id === record.id && record.stage !== "closed") update(scope, worker, record, run);
  if (record.stage === "run_pending" || (run && ledger.records.find(run.id))) return;

  // The run has ended there, and the worker has since been resumed or purged.
  if (record.stage !== "closed") archive(scope, record, "closed");
  announce(scope, workerId);
  if (!run || run.stage === "closed" || ledger.records.inSlot(record.teamId, record.slot)) return;
  const next = {
    ...record,
    id: run.id,
    token: newToken(),
    stage: run.stage,
    ending: null,
    closedMs: null,
    closeOptions: null,
  };
  const fresh = { ...next, startedMs: scope.runtime.now(), terminal: null, programEnd: null };
  ledger.records.insert(fresh);
  update(scope, worker, fresh, run);
}

/** The fence stays, but nobody should go on waiting for a program that has ended. */
function noteEndBehindFence(scope: TeamScope, record: TerminalRun, run: ShownRun): void {
  const worker = workerOf(scope, record);
  const { name, seen } = worker.remote ?? {};
  const programEnd: ProgramEnd | null =
    run.ending === "closed"
      ? { state: "exited", sinceMs: seen?.sinceMs ?? null, detail: `closed on ${name}` }
      : endOf(worker, run);
  // While the run is locked, its call is under way, and will save the outcome itself.
  if (programEnd === null || record.programEnd || !readIfUnlocked(scope, record)) return;
  scope.ledger.records.update(record, { programEnd });
  announce(scope, worker.id);
}

function endOf({ remote }: Worker, { hasEnded }: ShownRun): ProgramEnd | null {
  const { state, sinceMs = null, detail = null, exitCode } = remote?.seen ?? {};
  return hasEnded && (state === "exited" || state === "lost") ? { state, sinceMs, detail, exitCode } : null;
}

function update(scope: TeamScope, worker: Worker, record: TerminalRun, run: ShownRun): void {
  const { id, remote } = worker;
  const changes: Partial<TerminalRun> = {
    stage: run.stage,
    inFlight: run.isBusy ? null : run.inFlight,
    terminal: run.terminal && { ...run.terminal, address: `${remote?.name}/${run.terminal.address}` },
    programEnd: record.programEnd ?? endOf(worker, run),
    ...(run.stage === "closed" && { ending: run.ending ?? "closed", closedMs: scope.runtime.now(), inFlight: null }),
  };
  if (JSON.stringify({ ...record, ...changes }) === JSON.stringify(record)) return;
  scope.ledger.records.update(record, changes);
  announce(scope, id);
}

function seenHere(
  { seen }: Shown,
  { seen: before, start }: RemoteWorker,
  skewMs: number,
  reportMs: number | undefined,
): Seen {
  const { sinceMs, rest, worktree, git } = seen;
  const asked = start?.worktree;
  return {
    ...seen,
    sinceMs: sinceMs && sinceMs + skewMs,
    rest: rest && { ...rest, sinceMs: rest.sinceMs + skewMs },
    reportMs: reportMs ?? before?.reportMs ?? null,
    // Home has chosen these. A machine that could change them would choose the branch that a merge moves.
    worktree: worktree && asked ? { ...worktree, base: asked.base, target: asked.target } : null,
    git: worktree && (git ?? before?.git ?? null),
  };
}

function saveUsage({ ledger }: TeamScope, { id, teamId }: Worker, usage: Usage): void {
  if (JSON.stringify(usage) === JSON.stringify(ledger.usages.of(id))) return;
  ledger.usages.keep({ id, teamId, final: true, ...usage, tallies: {} });
}
