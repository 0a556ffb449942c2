import { hostOf } from "../../hosts/registry.ts";
import { COORDINATOR } from "../../ledger/messages.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import type { Closed } from "../../lifecycle/close.ts";
import { assertNotFenced, withSlot } from "../../lifecycle/fence.ts";
import { reopeningOnRefusal } from "../../lifecycle/reopen.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { announce } from "../../team/scope.ts";
import { machineField } from "../remote-state.ts";
import { type HandoffView, viewHandoff } from "../show.ts";
import { slotOf } from "../slot.ts";
import { readUsage } from "../usage.ts";
import { viewWorktree, type WorktreeView } from "../worktree-view.ts";
import type { Exit } from "./exit.ts";
import { closeInSteps, type WorkerCloseOptions } from "./steps.ts";

export const DEFAULT_TIMEOUT_S = 120;

export interface ClosedWorker extends Omit<Closed, "terminal">, Exit {
  readonly id: string;
  readonly name: string;
  /** Set for a worker on another machine. */
  readonly machine?: string;
  readonly terminal: string | null;
  readonly stage: "closed";
  /** Its record was given up with `recover --abandon`, so nothing was closed, and it may still run. */
  readonly abandoned: boolean;
  readonly handoff: HandoffView | null;
  /** If it has a worktree: what git showed there after the close. */
  readonly worktree?: WorktreeView;
  /** What its host could not prove. */
  readonly unproven: readonly string[];
  /** Messages that it never read. A resume gives them to it. */
  readonly unread: number;
}

/** Closes a worker once its handoff is saved. One that is already closed is left as it is. */
export function closeWorker(context: Context, worker: Worker, options: WorkerCloseOptions): Promise<ClosedWorker> {
  return withSlot(context, slotOf(worker), async (record) => {
    // The name may have passed to a new worker while this waited for the lock.
    if (record?.workerId !== worker.id) return alreadyClosed(context, worker);
    assertNotFenced(record);
    return closeRun(context, record, options);
  });
}

/** Closes one run of a worker. The caller holds the slot's lock and has dealt with any fence. */
export async function closeRun(context: Context, run: TerminalRun, options: WorkerCloseOptions): Promise<ClosedWorker> {
  const worker = workerOf(context, run);
  // An earlier command may have left `close_pending`. A refusal at any step takes that back too.
  const { proofs, survivors, ...closed } = await reopeningOnRefusal(context, run, () =>
    closeInSteps(context, run, options),
  );
  // The agent may delete the conversation before anyone asks what it has used.
  readUsage(context, workerOf(context, run));
  announce(context, COORDINATOR);
  const unproven = (closed.stopped && hostOf(worker.agent).conversation?.unproven) || [];
  return { ...(await summaryOfClosed(context, worker)), ...closed, abandoned: false, proofs, unproven, survivors };
}

export async function alreadyClosed(context: Context, worker: Worker): Promise<ClosedWorker> {
  const record = context.ledger.records.latestOf(worker.id);
  const abandoned = record?.ending === "abandoned";
  const nothing = { waived: [], proofs: [], unproven: [], survivors: [] };
  return {
    ...(await summaryOfClosed(context, worker)),
    ...nothing,
    terminal: record?.terminal?.address ?? null,
    abandoned,
    stopped: false,
    pane: abandoned ? "left" : "already_gone",
    note: abandoned
      ? "Its record was given up, so its terminal and pane were not touched, and it may still run."
      : "It was already closed.",
  };
}

export async function summaryOfClosed(
  context: Context,
  worker: Worker,
): Promise<Pick<ClosedWorker, "id" | "name" | "machine" | "stage" | "handoff" | "worktree" | "unread">> {
  const { runtime, ledger, team } = context;
  const { id, name } = worker;
  const saved = ledger.handoffs.latestOf(id);
  const handoff = saved ? viewHandoff(context, saved) : null;
  const unread = ledger.messages.unreadByRecipient(team.id).get(id)?.count ?? 0;
  // Without the caller's signal: the close is done, so it must not end as cancelled.
  const worktree = await viewWorktree({ runtime, ledger, team }, worker);
  return { id, name, ...machineField(worker), stage: "closed", handoff, ...(worktree && { worktree }), unread };
}
