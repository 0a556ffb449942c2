// A branch that outlived its worker's worktree. It stays on record until it is merged or deleted.
import { gitRuntime } from "../../git/git.ts";
import { projectCheckout } from "../../git/project-checkout.ts";
import { type Checkout, commitOf, hasBranch } from "../../git/repository.ts";
import type { KeptBranch, Worker } from "../../ledger/workers.ts";
import type { Context } from "../../team/context.ts";
import { isTakenOver } from "../leftovers.ts";
import { withRepositoryLock } from "../repository-lock.ts";
import { type BranchTip, deleteIfSpare, obstacleToDeleting, readTip } from "./commits.ts";
import { failureAsObstacle, type Obstacle } from "./obstacle.ts";
import type { Outcome } from "./remove.ts";

/** `branch` is undefined if it is no longer the worker's to delete. */
export interface BranchPlan {
  readonly project: Checkout;
  readonly branch: BranchTip | undefined;
}

/** It changes nothing. */
export async function planKeptBranch(
  context: Context,
  worker: Worker,
  kept: KeptBranch,
): Promise<BranchPlan | Obstacle> {
  const runtime = gitRuntime(context);
  try {
    const project = await projectCheckout(runtime, context.team.root);
    const { top } = project;
    if (isTakenOver(context, worker, kept) || !(await hasBranch(runtime, top, kept.branch))) {
      return { project, branch: undefined };
    }
    const commit = await commitOf(runtime, top, `refs/heads/${kept.branch}`);
    const branch = await readTip(context, kept, { branch: kept.branch, commit });
    // Whoever has moved it since may go on using it.
    if (commit !== kept.tip && branch.merged) return { project, branch: undefined };
    return (await obstacleToDeleting(context, project, kept, branch)) ?? { project, branch };
  } catch (error) {
    return failureAsObstacle(error);
  }
}

/** Undefined if the branch is no longer the worker's. Call it under the lock of the worker's slot. */
export async function removeKeptBranch(
  context: Context,
  worker: Worker,
  kept: KeptBranch,
): Promise<Outcome | undefined> {
  const outcome = await withRepositoryLock(context, async (): Promise<Outcome | undefined> => {
    const plan = await planKeptBranch(context, worker, kept);
    if ("reason" in plan) return outcomeOf(kept, plan);
    return plan.branch && outcomeOf(kept, await deleteIfSpare(context, plan.project, kept, plan.branch));
  });
  if (outcome?.obstacle === undefined) context.ledger.workers.update(worker, { keptBranch: null });
  return outcome;
}

function outcomeOf({ tip: _, ...worktree }: KeptBranch, obstacle: Obstacle | undefined): Outcome {
  const branch = obstacle ? { branchDeleted: false, branchKept: obstacle.reason } : { branchDeleted: true };
  return { worktree: { ...worktree, removed: true, alreadyGone: true, ...branch }, obstacle };
}
