import { elapsedSince } from "../../base/clock.ts";
import { statusOf, type Terminal } from "../../core-client/terminal.ts";
import type { HandoffProgress } from "../../hosts/conversation.ts";
import { isAgent } from "../../hosts/registry.ts";
import type { Handoff } from "../../ledger/handoffs.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import { workerOf } from "../../team/names.ts";
import type { TeamScope } from "../../team/scope.ts";
import { conversationOf } from "../conversation.ts";
import { assertIdentity } from "./identity.ts";

/** How long after its run an agent may still be writing its transcript. */
const TRANSCRIPT_LAG_MS = 3000;
/** For an agent that has not said where it keeps its conversation, so that nothing can be read. */
const NO_PROGRESS: HandoffProgress = { resultSaved: false, runEnded: false };

/**
 * `needed`: the worker has no current handoff. `pending`: it has one, but is not yet safe to stop.
 * `settled`: it has one, and has stopped working.
 */
export type Settlement =
  | { readonly kind: "needed" }
  | { readonly kind: "pending"; readonly awaiting: string }
  | { readonly kind: "settled"; readonly handoff: Handoff };

/** Whether a running worker can be stopped without losing anything. */
export function settlementOf(scope: TeamScope, record: TerminalRun, terminal: Terminal): Settlement {
  const worker = workerOf(scope, record);
  const handoff = scope.ledger.handoffs.freshOf(worker);
  if (handoff === undefined) return { kind: "needed" };
  const state = statusOf(terminal)?.state;
  const atWork: Settlement = { kind: "pending", awaiting: "has saved its handoff, but is still at work" };
  if (!isAgent(worker.agent)) return state === "working" || state === "blocked" ? atWork : { kind: "settled", handoff };

  assertIdentity(scope, worker, record);
  const conversation = conversationOf(worker);
  const { resultSaved, runEnded = worker.activity === "idle" } =
    conversation?.reader.handoffSince(conversation, handoff.transcriptOffset, handoff.id) ?? NO_PROGRESS;
  // A `working` that comes with `records` is about a part of the agent, such as a shell that Claude Code runs in the
  // background. That is an ordinary subprocess, and does not hold up a close.
  const busy = state === "blocked" || (state === "working" && terminal.records === undefined);
  if (resultSaved) return runEnded && !busy ? { kind: "settled", handoff } : atWork;
  const quietSince = Math.max(handoff.savedMs, worker.activityMs ?? 0);
  const resultLost = runEnded && !busy && elapsedSince(scope.runtime, { sinceMs: quietSince }) > TRANSCRIPT_LAG_MS;
  return resultLost
    ? { kind: "needed" }
    : { kind: "pending", awaiting: "has saved its handoff, but the call's result is not in its transcript" };
}
