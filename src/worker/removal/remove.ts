// Removes a worker's worktree and its branch. Call these under the lock of the worker's slot.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { gitRuntime } from "../../git/git.ts";
import { deleteRemains, remainsOf, removeIfEmpty, setAside, unregister } from "../../git/remove-worktree.ts";
import type { Worktree } from "../../git/types.ts";
import type { Worker } from "../../ledger/workers.ts";
import { releasePort } from "../../project/ports.ts";
import type { Context } from "../../team/context.ts";
import { withRepositoryLock } from "../repository-lock.ts";
import { beginWorktreeStep, endWorktreeStep } from "../worktree-step.ts";
import { deleteIfSpare } from "./commits.ts";
import { failureAsObstacle, type Obstacle } from "./obstacle.ts";
import { planRemoval, type RemovalPlan } from "./plan.ts";

export type Removal =
  | {
      readonly removed: true;
      readonly alreadyGone?: true;
      readonly branchDeleted: boolean;
      /** Why its branch stays, if it does. */
      readonly branchKept?: string;
      /** Copied files that went with it, and that differed from their originals through no edit of the worker's. */
      readonly discarded?: readonly string[];
    }
  | {
      readonly removed: false;
      readonly why: Obstacle["why"];
      readonly reason: string;
      readonly holds?: NonNullable<Obstacle["holds"]>;
      /** The removal stopped part of the way, and this folder holds the files that are left. */
      readonly remains?: string;
    };

export interface Outcome {
  readonly worktree: Worktree & Removal;
  /** What kept the worktree or, if that was removed, its branch. */
  readonly obstacle: Obstacle | undefined;
}

/** Removes the worktree if no work would be lost. It also finishes a removal that stopped part of the way. */
export async function removeWorktree(context: Context, worker: Worker, worktree: Worktree): Promise<Outcome> {
  const plan = await planRemoval(context, worker, worktree, { mergedOnly: false });
  return "reason" in plan ? stopped(context, worker, worktree, plan) : carryOut(context, worker, plan);
}

export async function carryOut(context: Context, given: Worker, plan: RemovalPlan): Promise<Outcome> {
  const { ledger } = context;
  const { project, worktree, tree, hasFolder, branch, discarded } = plan;
  const { path } = worktree;
  const alreadyGone = !hasFolder && !existsSync(remainsOf(path));
  const begin = (worker: Worker): Worker => beginWorktreeStep(context, worker, { kind: "removal" });

  // An unfinished checkout or set-up stays on record for as long as its folder stays.
  let worker = given.worktreeStep ? given : begin(given);
  // A resume may have made the worktree again beside the remains of an earlier removal.
  const stuck = hasFolder && (await attempt(() => deleteRemains(path).then(() => setAside(path))));
  if (stuck) return stopped(context, worker, worktree, stuck);
  if (worker.worktreeStep?.kind !== "removal") worker = begin(worker);

  const unfinished = await attempt(async () => {
    if (tree) await withRepositoryLock(context, () => unregister(gitRuntime(context), project.top, tree));
    await deleteRemains(path);
  });
  if (unfinished) return stopped(context, worker, worktree, unfinished);
  const obstacle = await withRepositoryLock(context, async () => {
    removeIfEmpty(dirname(path));
    return branch && deleteIfSpare(context, project, worktree, branch);
  });

  ledger.durably(() => {
    const keptBranch = branch && obstacle ? { ...worktree, tip: branch.commit } : null;
    // The worktree is cleared from the worker, because a new worker may be given the same folder.
    endWorktreeStep(context, ledger.workers.update(worker, { worktree: null, keptBranch }));
    releasePort(context, path);
  });
  const removal: Removal = {
    removed: true,
    ...(alreadyGone && { alreadyGone }),
    branchDeleted: branch !== undefined && obstacle === undefined,
    ...(obstacle && { branchKept: obstacle.reason }),
    ...(discarded.length > 0 && { discarded }),
  };
  return { worktree: { ...worktree, ...removal }, obstacle };
}

/** A removal stays on record unless the worktree is still whole at its path. */
export function stopped(context: Context, worker: Worker, worktree: Worktree, obstacle: Obstacle): Outcome {
  const isWhole = existsSync(worktree.path);
  if (isWhole && worker.worktreeStep?.kind === "removal") endWorktreeStep(context, worker);
  const remains = remainsOf(worktree.path);
  const removal: Removal = {
    removed: false,
    ...obstacle,
    ...(!isWhole && existsSync(remains) && { remains }),
  };
  return { worktree: { ...worktree, ...removal }, obstacle };
}

function attempt(work: () => Promise<void>): Promise<Obstacle | undefined> {
  return work().then(() => undefined, failureAsObstacle);
}
