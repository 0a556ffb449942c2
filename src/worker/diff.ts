import { IntercomError } from "../base/errors.ts";
import { flag, hint } from "../base/next-step.ts";
import { totalOf } from "../git/comparison.ts";
import { type Diff, diffOf } from "../git/diff.ts";
import { inspecting } from "../git/inspection.ts";
import { assertNoRebase, workingStateOf } from "../git/working-state.ts";
import { isFinished } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { type AccountScope, findTarget, wholeTreeOf } from "./account.ts";

export interface WorkerDiff extends Diff {
  readonly id: string;
  readonly name: string;
  /** Set for a worker on another machine. */
  readonly machine?: string;
  /** The branch that the worktree is on. Null for a detached HEAD. */
  readonly branch: string | null;
  /** Null if there is no such branch. The change is then shown from the worktree's base. */
  readonly target: string | null;
  /** The commit that the change is shown from: the last one that the worktree shares with its target. */
  readonly from: string;
  readonly head: string;
  readonly added: number;
  readonly removed: number;
  /** How many files differ from `head`. They are part of the change. */
  readonly uncommitted: number;
  /** For a task's author: the commit that waits to be merged. Null while none does. */
  readonly submitted: string | null;
}

/** The worker's change against its target, with its uncommitted and untracked files. */
export async function diffWorker(scope: AccountScope, worker: Worker, withPatch: boolean): Promise<WorkerDiff> {
  const { id, name, worktree, cwd } = worker;
  if (worktree === null) {
    throw new IntercomError("wrong_state", `${name} has no worktree, so git can't tell its changes from others'.`, {
      hint: hint`Run git in ${cwd} instead. A worker that is started with ${flag("worker start", "worktree")} has one.`,
    });
  }
  return inspecting(scope, scope.team.root, async (inspection) => {
    const tree = wholeTreeOf(inspection, { ...worker, worktree });
    assertNoRebase(tree);
    const state = await workingStateOf(inspection, tree);
    const { head, branch, merging } = state;
    const found = await findTarget(scope, inspection, worktree);
    // What an unfinished merge has brought from the target is not the worker's change.
    const shared = found && (await inspection.commits.ask(["merge-base", found.tip, head, ...merging]));
    const [target, from] = found && shared?.yes ? [found.branch, shared.stdout.trim()] : [null, worktree.base];
    const diff = await diffOf(inspection, { tree, state, from }, withPatch);
    const uncommitted = state.uncommitted.length;
    const submitted = submissionOf(scope, id);
    return { id, name, branch, target, from, head, ...totalOf(diff.files), uncommitted, submitted, ...diff };
  });
}

export function submissionOf({ ledger }: AccountScope, workerId: string): string | null {
  const task = ledger.tasks.unsettledOf(workerId);
  if (task?.authorId !== workerId || task.state === "working" || isFinished(task)) return null;
  return task.submission?.head ?? null;
}
