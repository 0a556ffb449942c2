// The steps that close a task's workers: for good once it is finished, or for a while when their place is needed.

import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { isFinished, type Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { notifyCoordinator } from "../mail/post.ts";
import { closeAnywhere, forgetAnywhere } from "../remote/anywhere.ts";
import type { Context } from "../team/context.ts";
import { logged } from "../team/log.ts";
import { openRecordOf } from "../team/names.ts";
import { announce } from "../team/scope.ts";
import { DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import { hasToldOfEnd } from "../worker/news.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import { change, record, withCurrent } from "./change.ts";
import { adoptMerge } from "./check.ts";
import { isMachineFault, isPassing, needsMachine } from "./failures.ts";
import { workersOf } from "./names.ts";
import type { Step } from "./step.ts";
import { describePlanEnd } from "./words.ts";

/** Closes and forgets the workers of a finished task. */
export function settleStep(task: Task): Step {
  const run = async (context: Context): Promise<void> => {
    if (task.state === "dropped" && (await adoptMerge(context, task))) return;
    const workers = workersOf(context, task);
    // Each close runs to its end before a failure is reported, so that none goes on unwatched.
    const closes = await Promise.allSettled(workers.map((worker) => context.fork((fork) => close(fork, worker))));
    for (const each of closes) if (each.status === "rejected") throw each.reason;
    const kept: string[] = [];
    for (const worker of workers.toReversed()) kept.push(...(await forget(context, worker)));
    withCurrent(context, task, (current) => saveSettled(context, current, kept));
  };
  return { kind: "step", name: "settle", task, failure: "close_refused", run };
}

/** The closes of the task's parked runs that are still open. */
export function parkingSteps(context: Context, task: Task): Step[] {
  if (task.parked.length === 0 || isFinished(task)) return [];
  return workersOf(context, task).flatMap((worker): Step | [] => {
    const open = openRecordOf(context, worker.id);
    if (open === undefined || !task.parked.includes(open.id)) return [];
    const run = (context: Context): Promise<void> =>
      close(context, worker).catch((error: unknown) => afterFailedParking(context, task, open, toIntercomError(error)));
    return { kind: "step", name: "close", task, key: open.id, failure: "close_refused", run };
  });
}

/** Throws if the task can't go on without this close. The driver then holds it, or takes the close again. */
function afterFailedParking(context: Context, task: Task, run: TerminalRun, error: IntercomError): void {
  const hasEnded = hasToldOfEnd(context, run);
  // A retry parks a worker that has ended, to have it resumed. It stays parked until the machine is back.
  const isRetried = hasEnded && (task.hold === null || task.hold.reason === "machine");
  if (isPassing(error) || (isRetried && needsMachine(context, error))) throw error;
  withCurrent(context, task, (current) => {
    const parked = current.parked.filter((id) => id !== run.id);
    // A worker that is only out of reach may be parked again, once its machine answers.
    const keptOpen = isMachineFault(error) ? current.keptOpen : [...current.keptOpen, run.id];
    change(context, current, { parked, keptOpen });
  });
  // A worker that runs can stay as it is. One that has ended can't be resumed until it is closed.
  if (hasEnded) throw error;
}

/** Whether a close of one of its workers is about to free a place. */
export function isFreeingPlace(context: Context, task: Task): boolean {
  return task.hold?.reason !== "machine" && parkingSteps(context, task).length > 0;
}

async function close(context: Context, worker: Worker): Promise<void> {
  if (openRecordOf(context, worker.id) === undefined) return;
  const options = { timeoutMs: DEFAULT_TIMEOUT_S * 1000, noHandoff: false, ignore: [] };
  await logged(context, entryOf("worker close", worker), () => closeAnywhere(context, worker, options));
}

/** Returns a sentence for a worktree that had to be kept. */
async function forget(context: Context, worker: Worker): Promise<string[]> {
  if (worker.forgotten && worktreeOf(worker) === null) return [];
  const { worktree } = await logged(context, entryOf("worker forget", worker), () => forgetAnywhere(context, worker));
  return worktree?.removed === false ? [`The worktree ${worktree.path} was kept. ${worktree.reason}`] : [];
}

/** The last task of a plan tells the coordinator of them all. */
function saveSettled(context: Context, task: Task, kept: readonly string[]): void {
  const { ledger, team } = context;
  record(context, task, { kind: "closed" }, kept.join("\n"));
  change(context, task, { settled: true, hold: null });
  if (ledger.tasks.anyUnsettled(team.id)) return;
  const plan = ledger.tasks.many("teamId = ? AND NOT told ORDER BY rowid", team.id);
  for (const each of plan) ledger.tasks.update(each, { told: true });
  notifyCoordinator(context, { reason: "plan_finished", text: describePlanEnd(context, plan) });
  announce(context, COORDINATOR);
}

function entryOf(action: string, { id, name }: Worker): { action: string; subject: string; workerId: string } {
  return { action, subject: name, workerId: id };
}
