import type { Stage, TerminalRun } from "../ledger/records.ts";
import { describe } from "../lifecycle/condition.ts";
import { readIfUnlocked, STEP_NAMES } from "../lifecycle/fence.ts";
import type { TeamScope } from "../team/scope.ts";

/** An operation that stopped part of the way. */
export interface Pending {
  readonly id: string;
  readonly subject: string;
  readonly terminal: string | null;
  /** Null for a record of pi-intercom's. */
  readonly stage: Stage | null;
  readonly why: string;
  /** The command that continues it. It gives the id, as a name would reach another worker from another team. */
  readonly command: string;
}

/**
 * What nobody is working on, and is not finished. A fence has an unknown outcome, and only `recover` passes it.
 * Anything `unfinished` stopped at a known point, and the same command continues it.
 */
export function pendingOf(scope: TeamScope): { fences: Pending[]; unfinished: Pending[] } {
  const idle = scope.ledger.records
    .open(scope.team.id)
    .filter(isPending)
    .flatMap((record) => readIfUnlocked(scope, record) ?? [])
    .filter(isPending);
  return {
    fences: idle.filter(({ inFlight }) => inFlight !== null).map(viewPending),
    unfinished: idle.filter(({ inFlight }) => inFlight === null).map(viewPending),
  };
}

export function isPending({ stage, inFlight }: TerminalRun): boolean {
  return inFlight !== null || (stage !== "submitted" && stage !== "closed");
}

export function viewPending(record: TerminalRun): Pending {
  const { id, stage, inFlight } = record;
  const closing = stage === "close_pending";
  return {
    id,
    subject: describe(record),
    terminal: record.terminal?.address ?? null,
    stage,
    why: inFlight
      ? `A command ended while ${STEP_NAMES[inFlight]}.`
      : `Its ${closing ? "close" : "start"} is not finished.`,
    command: `intercom recover ${id}`,
  };
}
