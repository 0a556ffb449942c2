// What a close writes on its worker: the closer is the process that runs the close, and the lease holds input back.
import { newClaim } from "../ledger/claims.ts";
import type { Handoff } from "../ledger/handoffs.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";
import { raiseEpoch } from "./epoch.ts";

/** A lease ends by itself, so a close that dies after its commit holds the worker's input back only this long. */
const LEASE_MS = 15_000;

/** Records this process as the worker's closer, and ends any lease that an earlier close left. */
export function becomeCloser(scope: TeamScope, worker: Worker): void {
  scope.ledger.workers.updateClose(worker, { closer: newClaim(scope.runtime), leaseUntilMs: null });
}

/**
 * Commits a close, on disk, and returns when its lease ends. Returns undefined, and writes nothing, if the worker has
 * had input since `handoff`. A close without a handoff always commits.
 */
export function takeLease(scope: TeamScope, worker: Worker, handoff: Handoff | null): number | undefined {
  const { ledger, runtime } = scope;
  const leaseUntilMs = runtime.now() + LEASE_MS;
  return ledger.durably(() => {
    if (handoff && ledger.workers.find(worker.id)?.epoch !== handoff.epoch) return undefined;
    scope.ledger.workers.updateClose(worker, { leaseUntilMs });
    return leaseUntilMs;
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
