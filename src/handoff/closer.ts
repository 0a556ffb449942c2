// What a close writes on its worker: the closer is the process that runs the close, and the lease holds input back.
import { type Moment, thisMoment } from "../base/clock.ts";
import { newClaim } from "../ledger/claims.ts";
import type { Handoff } from "../ledger/handoffs.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";
import { LEASE_MS, raiseEpoch } from "./epoch.ts";

/** Records this process as the worker's closer, and ends any lease that an earlier close left. */
export function becomeCloser(scope: TeamScope, worker: Worker): void {
  scope.ledger.workers.updateClose(worker, { closer: newClaim(scope.runtime), leaseUntilMs: null });
}

/**
 * Commits a close, on disk, and returns when its lease began. Returns undefined, and writes nothing, if the worker has
 * had input since `handoff`. A close without a handoff always commits.
 */
export function takeLease(scope: TeamScope, worker: Worker, handoff: Handoff | null): Moment | undefined {
  const { ledger, runtime } = scope;
  const leaseTaken = thisMoment(runtime);
  return ledger.durably(() => {
    if (handoff && ledger.workers.find(worker.id)?.epoch !== handoff.epoch) return undefined;
    scope.ledger.workers.updateClose(worker, { leaseTaken, leaseUntilMs: leaseTaken.sinceMs + LEASE_MS });
    return leaseTaken;
  });
}

export function endLease(scope: TeamScope, worker: Worker): void {
  scope.ledger.workers.updateClose(worker, { leaseUntilMs: null });
}

export function clearCloser(scope: TeamScope, worker: Worker): void {
  scope.ledger.workers.updateClose(worker, { closer: null });
}

/** A new run starts with no close under way, and no earlier handoff counts in it. Call this in a transaction. */
export function resetForNewRun(scope: TeamScope, worker: Worker): void {
  scope.ledger.workers.updateClose(worker, { closer: null, leaseUntilMs: null });
  raiseEpoch(scope, worker.id);
}
