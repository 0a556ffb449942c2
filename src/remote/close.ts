// Closes a worker on another machine, in two calls. Its handoff is on home's disk between them. Home kills nothing.

import { monotonicMs } from "../base/clock.ts";
import { hasCode, IntercomError } from "../base/errors.ts";
import { recordWrite } from "../base/journal.ts";
import { becomeCloser, clearCloser } from "../handoff/closer.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { describe } from "../lifecycle/condition.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { expectsClose, postCalledOff } from "../mail/closing.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import { announce } from "../team/scope.ts";
import type { ClosedWorker } from "../worker/close/close.ts";
import { alreadyClosed, summaryOfClosed } from "../worker/close/close.ts";
import type { WorkerCloseOptions } from "../worker/close/steps.ts";
import { slotOf } from "../worker/slot.ts";
import { fencedCall } from "./fenced-call.ts";
import { assertAnswers } from "./sync.ts";

/** Core ends a program after 600 s, and a prepare must be able to call itself off before that. */
const LONGEST_PREPARE_MS = 540_000;

export function closeRemote(context: Context, worker: Worker, options: WorkerCloseOptions): Promise<ClosedWorker> {
  return withSlot(context, slotOf(worker), async (run) => {
    if (run?.workerId !== worker.id) return alreadyClosed(context, worker);
    assertNotFenced(run);
    return closeRemoteRun(context, run, options);
  });
}

/** The caller holds the slot's lock. Only `recover` may give `isRecovery`, which passes a fence on the machine. */
export async function closeRemoteRun(
  context: Context,
  run: TerminalRun,
  options: WorkerCloseOptions,
  isRecovery = false,
): Promise<ClosedWorker> {
  const worker = workerOf(context, run);
  const { noHandoff, ignore, timeoutMs } = options;
  const terms = { worker: worker.id, run: run.id, noHandoff, ignore, isRecovery };
  const mark = { stage: "close_pending", closeOptions: { noHandoff, ignore } } as const;
  // This also pushes its unsent mail, which it must get before the request for its handoff.
  await assertAnswers(context, worker);

  const deadline = monotonicMs() + timeoutMs;
  const earlier = context.ledger.handoffs.latestOf(worker.id)?.id;
  const lastMessageId = context.ledger.messages.lastId();
  becomeCloser(context, worker);
  try {
    while (context.ledger.records.reread(run).stage !== "closed") {
      const leftMs = Math.max(0, deadline - monotonicMs());
      try {
        const prepare = { ...terms, timeoutMs: Math.min(leftMs, LONGEST_PREPARE_MS) };
        const { handoff } = await fencedCall(context, run, { ...mark, inFlight: "recheck" }, "prepare", prepare);
        if (handoff === null) break;
        // A reading is in no journal, but this close has caused the handoff, and may yet fail.
        const saved = handoff === earlier ? undefined : context.ledger.handoffs.find(handoff);
        if (saved) recordWrite({ place: "handoffs", id: handoff, before: null, after: saved });
        assertSaved(context, run, handoff);
        const exit = await fencedCall(context, run, { ...mark, inFlight: "kill" }, "commit", { ...terms, handoff });
        const summary = await summaryOfClosed(context, workerOf(context, run));
        return { ...summary, ...exit, terminal: run.terminal?.address ?? null, abandoned: false };
      } catch (error) {
        const isOutdated = hasCode(error, "wrong_state") && error.details?.outdated === true;
        if (monotonicMs() >= deadline || !(isOutdated || (hasCode(error, "timeout") && leftMs > LONGEST_PREPARE_MS)))
          throw error;
      }
    }
    return await alreadyClosed(context, workerOf(context, run));
  } catch (error) {
    ifLedgerAllows(() => tellIfCalledOff(context, run, lastMessageId));
    throw error;
  } finally {
    ifLedgerAllows(() => clearCloser(context, worker));
    announce(context, COORDINATOR);
  }
}

/**
 * The machine tells its worker of a prepare that fails. Only home knows of a close that ends after a good one. The
 * notice is mail, so it outlasts a line that is down. A close that is still pending is left to `recover`.
 */
function tellIfCalledOff(context: Context, run: TerminalRun, lastMessageId: number): void {
  const { stage, programEnd } = context.ledger.records.reread(run);
  if (stage === "close_pending" || stage === "closed" || programEnd) return;
  const { id } = workerOf(context, run);
  if (expectsClose(context, id, lastMessageId)) postCalledOff(context, id);
}

/** A reading is saved durably, so a handoff that the ledger shows is on disk. */
function assertSaved({ ledger }: Context, run: TerminalRun, handoff: string): void {
  if (ledger.handoffs.find(handoff)?.workerId === run.workerId) return;
  throw new IntercomError("wrong_state", `Not closed: the handoff of ${describe(run)} has not reached this machine.`, {
    hint: "It is still running. Close it again.",
  });
}
