import { IntercomError } from "../base/errors.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertNotFenced, closeCommand, withSlot } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
import { slotOf } from "./start.ts";

export interface Forgotten {
  readonly id: string;
  readonly name: string;
}

/** Takes a closed worker off the team. Its conversation, mail and handoffs stay, and its id still reaches them. */
export function forgetWorker(context: Context, worker: Worker): Promise<Forgotten> {
  return whileClosed(context, worker, async () => {
    context.ledger.workers.update(worker, { forgotten: true });
    return { id: worker.id, name: worker.name };
  });
}

/** Runs `work` on a closed worker, under the lock that a resume would need. */
export function whileClosed<T>(context: Context, named: Worker, work: (worker: Worker) => Promise<T>): Promise<T> {
  return withSlot(context, slotOf(named), (record) => {
    // It may have run again, or been purged, while this waited for the lock.
    const worker = requireWorker(context, named.id);
    if (record?.workerId !== worker.id) return work(worker);
    assertNotFenced(record);
    throw new IntercomError("wrong_state", `${worker.name} is not closed.`, {
      hint: `Close it first: \`${closeCommand(record)}\`.`,
    });
  });
}
