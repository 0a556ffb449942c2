// The ledger's record of a worktree that is being made or removed. It is saved before git is called, and is written
// only under the lock of the worker's slot. One that outlives that lock shows in `status` and `recover`.
import type { Worker, WorktreeStep } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

/** Saves the step that comes next, in place of any earlier one. It is on disk when this returns. */
export function beginWorktreeStep({ ledger }: TeamScope, worker: Worker, worktreeStep: WorktreeStep): Worker {
  return ledger.durably(() => ledger.workers.update(worker, { worktreeStep }));
}

/** Call it in the transaction that saves the outcome, if there is one. */
export function endWorktreeStep({ ledger }: TeamScope, worker: Worker): Worker {
  return ledger.workers.update(worker, { worktreeStep: null });
}

/** Whether the worker was saved by a start that stopped before its worktree was ready, so that it has never run. */
export function isUnfinishedStart({ ledger }: TeamScope, { id, worktreeStep }: Worker): boolean {
  if (!worktreeStep || worktreeStep.kind === "removal") return false;
  return ledger.records.one("workerId = ? AND ending IS NOT 'refused'", id) === undefined;
}
