import { elapsedSince, type Moment } from "../../base/clock.ts";
import { IntercomError } from "../../base/errors.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import { takeLease } from "../../handoff/closer.ts";
import { LEASE_MS } from "../../handoff/epoch.ts";
import type { CloseOptions, TerminalRun } from "../../ledger/records.ts";
import { type MarkedKill, markKill, type PendingClose, unmarkKill } from "../../lifecycle/close.ts";
import { describe, type EndedCondition } from "../../lifecycle/condition.ts";
import { isDefinite } from "../../lifecycle/fence.ts";
import { reopen } from "../../lifecycle/reopen.ts";
import { descendants } from "../../process/tree.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { assertIdentity } from "./identity.ts";
import { NOTHING_OBSERVED, type Observed, proofsOfCommit } from "./proofs.ts";
import { settlementOf } from "./settlement.ts";

/** The kill must reach core while input is still held back, so it is sent only with this much of the lease left. */
const LEASE_LEFT_FOR_KILL_MS = 5000;

export type Commit =
  /** Input is held back, and the kill must be sent at once. */
  | { readonly kind: "committed"; readonly kill: MarkedKill; readonly observed: Observed }
  /** The worker has ended by itself, so there is nothing to stop. */
  | { readonly kind: "ended"; readonly end: EndedCondition; readonly observed: Observed }
  /** The worker went back to work after its handoff. `close_pending` has been taken back. */
  | { readonly kind: "stale"; readonly terminal: Terminal };

type Terms = CloseOptions & { readonly handoffAtHome?: string | undefined };

interface Lease {
  readonly taken: Moment;
  readonly observed: Observed;
}

/** Step 5. Takes the lease if the worker's handoff is still current, then marks the kill. */
export function commitHandoff(context: Context, pending: PendingClose, terms: Terms): Commit {
  const { run, condition } = pending;
  if (condition.kind !== "running") return { kind: "ended", end: condition, observed: NOTHING_OBSERVED };
  const { terminal } = condition;

  const lease = proveAndLease(context, run, terminal, terms);
  if (lease === undefined) {
    reopen(context, pending.before);
    return { kind: "stale", terminal };
  }
  const kill = markKill(context, pending);
  if (leavesTimeForKill(context, lease)) return { kind: "committed", kill, observed: lease.observed };

  // The lease and the mark both wait for the disk, and a slow one has used up the lease. Take it once more.
  try {
    const renewed = proveAndLease(context, run, terminal, terms);
    if (renewed && !leavesTimeForKill(context, renewed)) throw ledgerTooSlow(run);
    if (renewed) return { kind: "committed", kill, observed: renewed.observed };
  } catch (error) {
    if (isDefinite(error)) unmarkKill(context, kill);
    throw error;
  }
  unmarkKill(context, kill);
  return { kind: "stale", terminal };
}

/** Proves the worker's identity and handoff again, and takes the lease. Undefined if the handoff is out of date. */
function proveAndLease(
  context: Context,
  run: TerminalRun,
  terminal: Terminal,
  { noHandoff, handoffAtHome }: Terms,
): Lease | undefined {
  const worker = workerOf(context, run);
  const hasTranscript = assertIdentity(context, worker, run);
  const settlement = noHandoff ? undefined : settlementOf(context, run, terminal);
  if (settlement && settlement.kind !== "settled") return undefined;
  const handoff = settlement?.handoff ?? null;
  if (handoff && handoffAtHome !== undefined && handoff.id !== handoffAtHome) return undefined;
  const subprocesses = run.pid === null ? [] : descendants(context.runtime, run.pid);

  const taken = takeLease(context, worker, handoff);
  if (taken === undefined) return undefined;
  const proofs = proofsOfCommit(run, { hasTranscript, hasHandoff: handoff !== null });
  return { taken, observed: { proofs, subprocesses } };
}

function leavesTimeForKill({ runtime }: Context, { taken }: Lease): boolean {
  return LEASE_MS - elapsedSince(runtime, taken) >= LEASE_LEFT_FOR_KILL_MS;
}

function ledgerTooSlow(run: TerminalRun): IntercomError {
  return new IntercomError("busy", `Not closed: the ledger is too slow to commit the close of ${describe(run)}.`, {
    hint: "Close it again when the disk is less busy.",
  });
}
