// A handoff counts only in the epoch in which it was saved, so everything that could outdate one raises the epoch.
// Only this folder writes a worker's `epoch`, lease and `closer`.
import { elapsedSince } from "../base/clock.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

/** A lease ends by itself, so a close that dies after its commit holds the worker's input back only this long. */
export const LEASE_MS = 15_000;

export function raiseEpoch({ ledger }: TeamScope, workerId: string): void {
  ledger.workers.raiseEpoch(workerId);
}

/**
 * Raises the epoch and returns true, unless a close is committed. The lease is read in the same transaction, so a
 * commit and an input can't both win.
 */
export function raiseEpochUnlessCommitted(scope: TeamScope, workerId: string): boolean {
  return scope.ledger.transaction(() => {
    const worker = scope.ledger.workers.find(workerId);
    if (worker && isCommitted(scope, worker)) return false;
    raiseEpoch(scope, workerId);
    return true;
  });
}

/** Whether a close has been committed and its lease still runs. */
export function isCommitted({ runtime }: TeamScope, { leaseUntilMs, leaseTaken }: Worker): boolean {
  if (leaseUntilMs === null) return false;
  const sinceMs = leaseUntilMs - LEASE_MS;
  // An older version of Intercom writes only `leaseUntilMs`, so `leaseTaken` may be that of an earlier lease.
  return elapsedSince(runtime, leaseTaken?.sinceMs === sinceMs ? leaseTaken : { sinceMs }) < LEASE_MS;
}
