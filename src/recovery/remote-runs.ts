// Starts, resumes and closes of workers on other machines that stopped part of the way.

import { IntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { printableLine, shorten } from "../base/text.ts";
import { pollUntil } from "../base/wait.ts";
import type { CloseOptions, TerminalRun } from "../ledger/records.ts";
import { describe } from "../lifecycle/condition.ts";
import { callAbout } from "../remote/call.ts";
import { closeRemoteRun } from "../remote/close.ts";
import { settleCall } from "../remote/fenced-call.ts";
import { openRemote, saveRemoteIntent } from "../remote/open.ts";
import type { Shown } from "../remote/protocol.ts";
import { assertAnswers } from "../remote/sync.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import { DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import type { Recovered } from "./recoverable.ts";

const ASK_MS = 5000;
/** How long a call that has been called off is given to end. */
const END_MS = 20_000;

const WHAT_BECAME = {
  absent: "has no record of the call, so it has not been run. Continuing makes sure that it never is, and asks again",
  running: "is still at work on the call",
  killed: "began the call, and was stopped before its end. Continuing does what is missing",
  done: "has carried the call out",
  failed: "has ended the call with an error",
} as const;

/** Asks the machine, and changes nothing there. */
export async function remoteEvidence(context: Context, record: TerminalRun): Promise<string[]> {
  const worker = workerOf(context, record);
  const [name, id] = [worker.remote?.name, record.remote?.call?.id];
  const limited = context.afresh(
    AbortSignal.any([AbortSignal.timeout(ASK_MS), ...(context.signal ? [context.signal] : [])]),
  );
  try {
    const { state, message } = await callAbout(limited, worker, "outcome", { call: id ?? newId("c"), callOff: false });
    const seen = workerOf(context, record).remote?.seen;
    return [
      ...(id ? [`${name} ${WHAT_BECAME[state]}.${message ? ` ${printableLine(shorten(message, 500))}` : ""}`] : []),
      seen ? `There the worker is ${seen.state}.` : `${name} has no such worker.`,
    ];
  } catch (error) {
    if (!(error instanceof IntercomError) || context.signal?.aborted) throw error;
    return [error.code === "cancelled" ? `${name} did not answer within ${ASK_MS / 1000} s.` : error.message];
  }
}

/** Learns what became of the call, and then does what is still missing. The caller holds the slot's lock. */
export async function continueRemote(
  context: Context,
  record: TerminalRun,
  options: CloseOptions,
): Promise<{ outcome: Recovered["outcome"]; note: string | null }> {
  const { ledger } = context;
  const worker = workerOf(context, record);
  const { call: sent } = record.remote ?? {};
  await assertAnswers(context, worker, 0);
  const isDone = sent ? await settle(context, record, sent.id) : false;
  const run = ledger.records.latestOf(worker.id) ?? record;

  if (sent ? sent.kind === "close" : record.stage === "close_pending") {
    if (run.id !== record.id || run.stage === "closed") return { outcome: "closed", note: null };
    const { note } = await closeRemoteRun(context, run, { ...options, timeoutMs: DEFAULT_TIMEOUT_S * 1000 }, true);
    return { outcome: "closed", note };
  }
  const isNewRun = run.id !== record.id || record.stage !== "submitted";
  if (isDone || (isNewRun && run.stage === "submitted" && run.inFlight === null))
    return { outcome: "opened", note: null };
  const next = run.stage === "closed" ? saveRemoteIntent(context, worker, record.caller) : run;
  const { note } = await openRemote(context, next, { greeting: "welcome", isRecovery: true });
  return { outcome: "opened", note };
}

/** A call that is still on its way must not start or stop a worker that has been given up. */
export async function callOffIfReachable(context: Context, record: TerminalRun): Promise<void> {
  const id = record.remote?.call?.id;
  if (id === undefined) return;
  const limited = context.afresh(AbortSignal.timeout(ASK_MS));
  await callAbout(limited, workerOf(context, record), "outcome", { call: id, callOff: true }).catch(() => undefined);
}

/** Afterwards the call can have no more effect. Returns whether it had succeeded. */
async function settle(context: Context, record: TerminalRun, id: string): Promise<boolean> {
  const worker = workerOf(context, record);
  let shown: Shown | undefined;
  const onAnswer = (latest: Shown | undefined): void => {
    shown = latest;
  };
  const ended = async (): Promise<string | undefined> => {
    const { state } = await callAbout(context, worker, "outcome", { call: id, callOff: true }, { onAnswer });
    return state === "running" ? undefined : state;
  };
  const state = await pollUntil(ended, END_MS, context.signal);
  if (state === undefined) {
    throw new IntercomError("busy", `${worker.remote?.name} is still at work on ${describe(record)}.`, {
      hint: "Wait a moment.",
    });
  }
  settleCall(context, record, shown);
  return state === "done";
}
