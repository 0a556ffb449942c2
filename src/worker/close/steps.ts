import { IntercomError } from "../../base/errors.ts";
import { takeLease } from "../../handoff/closer.ts";
import type { Handoff } from "../../ledger/handoffs.ts";
import { COORDINATOR } from "../../ledger/messages.ts";
import type { CloseOptions, TerminalRun } from "../../ledger/records.ts";
import { archive } from "../../lifecycle/archive.ts";
import { checkClosable } from "../../lifecycle/check.ts";
import {
  type Closed,
  killOnce,
  type PendingClose,
  removeDeadPane,
  saveAndRecheck,
  viewClosed,
} from "../../lifecycle/close.ts";
import { currentCondition, describe } from "../../lifecycle/condition.ts";
import { isRefusal, reopen } from "../../lifecycle/reopen.ts";
import { type KillTurn, turnToKill } from "../../lifecycle/turns.ts";
import { withdrawCloseMail } from "../../mail/closing.ts";
import { notifyCoordinator } from "../../mail/post.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { saveLastScreen, saveLastScreenIfNeeded } from "../handoff.ts";
import { beginClose, callOffClose, endClose } from "./closing.ts";
import { type Commit, commitHandoff } from "./commit.ts";
import { closeEnded } from "./ended.ts";
import { confirmExit, type Exit } from "./exit.ts";
import { assertCanStop } from "./identity.ts";
import type { HandoffRequest } from "./request.ts";
import { awaitHandoff, newRequest, renewRequest } from "./request.ts";

export interface WorkerCloseOptions extends CloseOptions {
  readonly timeoutMs: number;
  /** The handoff that the team's home has saved. No other is asked for, and no other will do. */
  readonly handoffAtHome?: string | undefined;
}

/** A worker's close: the seven steps of docs/closing.md. The caller holds the slot's lock. */
export async function closeInSteps(
  context: Context,
  run: TerminalRun,
  options: WorkerCloseOptions,
): Promise<Closed & Exit> {
  // 1. Check first, so that no handoff is spent on a close that would be refused.
  const { condition } = await checkClosable(context, run, options);
  if (condition.kind !== "running") return closeEnded(context, run, options, (ended) => saveClosed(context, ended));
  assertCanStop(context, run);

  const closing = beginClose(context, run);
  let request = newRequest(run, condition.terminal, options.timeoutMs);
  let pending: PendingClose | undefined;
  let turn: KillTurn | undefined;
  let commit: Commit;
  try {
    do {
      // 2 and 3. Ask for the handoff, and wait until the worker has saved it and stopped working.
      if (options.handoffAtHome === undefined) request = await getHandoff(context, request, options);

      // 4. Let the app catch up, save `close_pending`, and check again.
      turn = await turnToKill(context);
      pending = await saveAndRecheck(context, run, options);

      // 5. Commit. If the worker has had input since its handoff, go back and ask for another.
      commit = commitHandoff(context, pending, options);
      if (commit.kind === "stale") {
        if (options.handoffAtHome !== undefined) throw outdated(run);
        turn.end();
        request = renewRequest(request, commit.terminal);
      }
    } while (commit.kind === "stale");

    // 6. Stop it, unless it has ended by itself, and see that its process is gone.
    const end = commit.kind === "committed" ? await killOnce(context, commit.kill) : commit.end;
    const exit = await confirmExit(context, run, end, commit.observed);

    // 7. Remove the pane.
    const pane = await removeDeadPane(context, pending, end, turn);

    saveClosed(context, pending.run);
    return { ...viewClosed(pending, end, pane), ...exit };
  } catch (error) {
    if (pending && isRefusal(error)) reopen(context, pending.before);
    callOffClose(context, closing);
    throw error;
  } finally {
    turn?.end();
    endClose(context, closing);
  }
}

/**
 * Steps 1 to 3, for a close that the team's home commits by a second call. It returns the handoff, and leaves a lease
 * that holds input back until that call comes.
 */
export async function prepareClose(context: Context, run: TerminalRun, options: WorkerCloseOptions): Promise<Handoff> {
  const { condition } = await checkClosable(context, run, options);
  if (condition.kind !== "running") return saveLastScreenIfNeeded(context, run);
  assertCanStop(context, run);

  const closing = beginClose(context, run);
  try {
    for (
      let request = newRequest(run, condition.terminal, options.timeoutMs);
      ;
      request = renewRequest(request, request.terminal)
    ) {
      request = await getHandoff(context, request, options);
      const isRunning = (await currentCondition(context, run)).kind === "running";
      if (options.noHandoff || !isRunning) return await saveLastScreenIfNeeded(context, run);
      const handoff = context.ledger.handoffs.freshOf(workerOf(context, run));
      if (handoff && takeLease(context, closing.worker, handoff)) return handoff;
    }
  } catch (error) {
    callOffClose(context, closing);
    throw error;
  } finally {
    endClose(context, closing);
  }
}

async function getHandoff(
  context: Context,
  request: HandoffRequest,
  { noHandoff }: CloseOptions,
): Promise<HandoffRequest> {
  if (!noHandoff) return awaitHandoff(context, request);
  await saveLastScreen(context, request.run);
  return request;
}

function outdated(run: TerminalRun): IntercomError {
  return new IntercomError("wrong_state", `Not closed: ${describe(run)} has had input since its handoff.`, {
    hint: "Close it again.",
    details: { outdated: true },
  });
}

/** One transaction saves `closed`, withdraws the close's unread mail, and tells the coordinator of a user's close. */
function saveClosed(context: Context, run: TerminalRun): void {
  const { id, name } = workerOf(context, run);
  context.ledger.durably(() => {
    archive(context, run, "closed");
    withdrawCloseMail(context, id);
    if (context.party !== COORDINATOR)
      notifyCoordinator(context, { about: id, reason: "closed", text: `${name} was closed by the user.` });
  });
}
