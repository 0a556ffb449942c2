// A worker's name is a slot in its team: one open record, and one lock for the operations on it.

import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { type TerminalRun, workerSlot } from "../ledger/records.ts";
import { isFinished } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { archive } from "../lifecycle/archive.ts";
import { describe } from "../lifecycle/condition.ts";
import { assertNotFenced, closeStep, type Slot, targetOf, withSlot } from "../lifecycle/fence.ts";
import { assertNotClosing, conditionForRetiring } from "../lifecycle/retire.ts";
import { withdrawCloseMail } from "../mail/closing.ts";
import type { Context } from "../team/context.ts";
import { ownWorkers } from "../team/home.ts";
import { requireWorker, workerOf } from "../team/names.ts";
import { saveLastScreenIfNeeded } from "./handoff.ts";

export function slotOf(worker: Worker): Slot {
  return { slot: workerSlot(worker.nameKey), subject: worker.name };
}

/** Frees a worker's name if its terminal and its pane are both gone, and refuses otherwise. */
export async function retireOrRefuse(context: Context, record: TerminalRun): Promise<void> {
  assertNotClosing(record);
  if (record.remote) {
    throw new IntercomError("name_taken", `${describe(record)} is open on another machine.`, {
      hint: hint`Choose another name, or close it first: ${closeStep(record)}.`,
    });
  }
  if ((await conditionForRetiring(context, record)).kind === "running") {
    throw new IntercomError("name_taken", `${describe(record)} is already running.`, {
      hint: hint`Choose another name, give it more work with ${step("send", { to: targetOf(record) }, "text")}, or close it first.`,
    });
  }
  await saveLastScreenIfNeeded(context, record);
  context.ledger.durably(() => {
    archive(context, record, "retired");
    withdrawCloseMail(context, workerOf(context, record).id);
  });
}

export function assertNotReserved({ ledger, team }: Context, { name, nameKey }: Worker): void {
  const task = ledger.tasks.reserving(team.id, nameKey);
  if (task === undefined) return;
  throw new IntercomError("name_taken", `The name ${name} belongs to the task ${task.name}, which is ${task.state}.`, {
    hint: "Choose another name.",
  });
}

/** Only the board may merge, forget or purge the worker of a task that is not finished. */
export function assertNoOpenTask({ ledger }: Context, { id, name }: Worker): void {
  const task = ledger.tasks.unsettledOf(id);
  if (task === undefined || isFinished(task)) return;
  throw new IntercomError("wrong_state", `${name} works on the task ${task.name}, which is ${task.state}.`, {
    hint: hint`${step("task show", { name: task.name })} says what it waits for. To take it off the board, give ${step("task drop", { name: task.name })}.`,
  });
}

/** Called in the transaction that saves the intent, so that starts made together can't pass the cap. */
export function assertRoom({ config: { maxWorkers }, ledger, team }: Context): void {
  if (maxWorkers === null || ownWorkers({ ledger, team }).length < maxWorkers) return;
  throw new IntercomError("not_allowed", `The team already has its cap of ${maxWorkers} open workers.`, {
    hint: "Close one, or raise maxWorkers in the configuration.",
  });
}

/** Runs `work` on a closed worker, under the lock that a resume would need. */
export function whileClosed<T>(context: Context, named: Worker, work: (worker: Worker) => Promise<T>): Promise<T> {
  return withSlot(context, slotOf(named), (record) => {
    // It may have run again, or been purged, while this waited for the lock.
    const worker = requireWorker(context, named.id);
    assertNoOpenTask(context, worker);
    if (record?.workerId !== worker.id) return work(worker);
    assertNotFenced(record);
    throw new IntercomError("wrong_state", `${worker.name} is not closed.`, {
      hint: hint`Close it first: ${closeStep(record)}.`,
    });
  });
}
