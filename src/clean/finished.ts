// Forgets one closed worker and removes what it has, if its work is merged.

import { hasCode } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { printableLine } from "../base/text.ts";
import { gitRuntime } from "../git/git.ts";
import { folderOf } from "../git/remove-worktree.ts";
import { hasBranch } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import type { KeptBranch, Worker } from "../ledger/workers.ts";
import { callAbout } from "../remote/call.ts";
import { hasLeftWork, mergedAtHome } from "../remote/forget.ts";
import type { Context } from "../team/context.ts";
import { markForgotten } from "../worker/forget.ts";
import { pathOn, worktreeOf } from "../worker/remote-state.ts";
import { obstacleToDeleting } from "../worker/removal/commits.ts";
import { planKeptBranch, removeKeptBranch } from "../worker/removal/kept-branch.ts";
import { failureAsObstacle, type Obstacle } from "../worker/removal/obstacle.ts";
import { planRemoval } from "../worker/removal/plan.ts";
import { carryOut, stopped } from "../worker/removal/remove.ts";
import { targetBranchOf } from "../worker/target.ts";
import { type Hold, hold, type Kept, kept } from "./kept.ts";

export interface Removed {
  readonly id: string;
  readonly name: string;
  /** False if it was forgotten before, and only what it had left is removed now. */
  readonly forgotten: boolean;
  /** The path of its worktree. Null if it had none, or if that folder was already gone. */
  readonly worktree: string | null;
  /** Null if it had none, or if its branch is kept. */
  readonly branch: string | null;
  /** Copied files that differed from their originals through no edit of the worker's. */
  readonly discarded: readonly string[];
}

export interface Verdict {
  readonly removed?: Removed | undefined;
  readonly kept?: Kept | undefined;
}

/** Call it under the lock of the worker's slot. */
export async function cleanWorker(context: Context, worker: Worker, dryRun: boolean): Promise<Verdict> {
  const { worktree, keptBranch } = worker;
  let verdict: Verdict = { removed: removedOf(worker) };
  if (worker.remote) verdict = await cleanRemote(context, worker, dryRun);
  else if (worktree) verdict = await cleanWorktree(context, worker, worktree, dryRun);
  else if (keptBranch) verdict = await cleanBranch(context, worker, keptBranch, dryRun);
  if (verdict.removed?.forgotten && !dryRun) markForgotten(context, worker);
  return verdict;
}

async function cleanWorktree(context: Context, worker: Worker, saved: Worktree, dryRun: boolean): Promise<Verdict> {
  const keep = async (obstacle: Obstacle): Promise<Verdict> => {
    const [folder, because] = [folderOf(saved), await wayOn(context, worker, saved, obstacle)];
    if (worker.forgotten && folder === null && obstacle.holds && !saved.detached) {
      return { kept: kept(worker, "branch", saved.branch, because) };
    }
    return {
      kept: kept(worker, worker.forgotten ? "worktree" : "worker", folder ?? saved.path, because),
    };
  };
  // A removal that `forget` began is finished on its terms.
  const plan = await planRemoval(context, worker, saved, { mergedOnly: worker.worktreeStep?.kind !== "removal" });
  if ("reason" in plan) {
    if (!dryRun) stopped(context, worker, saved, plan);
    return keep(plan);
  }
  const { project, worktree, branch, discarded } = plan;
  const hadFolder = folderOf(worktree) !== null;
  const outcome = dryRun ? undefined : await carryOut(context, worker, plan);
  if (outcome?.obstacle && !outcome.worktree.removed) return keep(outcome.obstacle);
  const obstacle = outcome
    ? outcome.obstacle
    : branch && (await obstacleToDeleting(context, project, worktree, branch).catch(failureAsObstacle));
  return {
    removed: removedOf(worker, {
      worktree: hadFolder ? worktree.path : null,
      branch: obstacle ? null : (branch?.branch ?? null),
      discarded,
    }),
    kept: obstacle && keptBranchOf(worker, worktree.branch, obstacle),
  };
}

async function cleanBranch(context: Context, worker: Worker, saved: KeptBranch, dryRun: boolean): Promise<Verdict> {
  const verdict = (isOurs: boolean, obstacle: Obstacle | undefined): Verdict => ({
    removed: removedOf(worker, { branch: isOurs && !obstacle ? saved.branch : null }),
    kept: obstacle && keptBranchOf(worker, saved.branch, obstacle),
  });
  if (dryRun) {
    const plan = await planKeptBranch(context, worker, saved);
    return "reason" in plan ? verdict(true, plan) : verdict(plan.branch !== undefined, undefined);
  }
  const outcome = await removeKeptBranch(context, worker, saved);
  return verdict(outcome !== undefined, outcome?.obstacle);
}

/** Its machine does as for a worker of its own. The way on is worded here, where it is to be given. */
async function cleanRemote(context: Context, worker: Worker, dryRun: boolean): Promise<Verdict> {
  const { id, forgotten, remote } = worker;
  if (!hasLeftWork(worker) && (dryRun || remote?.trouble)) return { removed: removedOf(worker) };
  const worktree = worktreeOf(worker);
  const keepAll = async (obstacle: Obstacle): Promise<Verdict> => {
    const subject = worktree ? pathOn(worker, worktree.path) : (remote?.seen?.keptBranch ?? null);
    const because = worktree
      ? await wayOn(context, worker, worktree, obstacle)
      : hold(obstacle.why, obstacle.reason, step("worker forget", { name: id }));
    return { kept: kept(worker, !forgotten ? "worker" : worktree ? "worktree" : "branch", subject, because) };
  };
  const outcome = await mergedAtHome(context, worker)
    .then(async ({ merged, branch }) => ({
      branch,
      ...(await callAbout(context, worker, "clean", { worker: id, merged, forgotten, dryRun })),
    }))
    .catch(obstacleOfCall);
  if ("reason" in outcome) return keepAll(outcome);
  const { removed, kept: stays, branch } = outcome;
  if (stays && stays.what !== "branch") return keepAll(stays);
  return {
    removed: removedOf(worker, { ...removed, worktree: removed?.worktree ? pathOn(worker, removed.worktree) : null }),
    kept: stays ? keptBranchOf(worker, stays.subject, stays, branch ?? undefined) : undefined,
  };
}

/** `forget`, which is named next, would only leave the worktree behind on a machine that is away. */
function obstacleOfCall(error: unknown): Obstacle {
  const found = failureAsObstacle(error);
  if (!hasCode(error, "machine_unavailable")) return found;
  return { ...found, reason: `${found.reason} Clean again once it answers. If it never will, forget the worker.` };
}

/** Undefined if nothing changes. */
function removedOf(
  { id, name, forgotten }: Worker,
  { worktree = null, branch = null, discarded = [] }: Partial<Removed> = {},
): Removed | undefined {
  if (forgotten && worktree === null && branch === null) return undefined;
  return { id, name, forgotten: !forgotten, worktree, branch, discarded };
}

/** `revision` is how this repository knows the branch. */
function keptBranchOf(worker: Worker, branch: string, { why, reason }: Obstacle, revision = branch): Kept {
  if (why !== "unmerged") return kept(worker, "branch", branch, hold(why, reason, step("clean")));
  return kept(worker, "branch", branch, { why, reason, command: `git merge ${shellWord(revision)}` });
}

/** Where no merge can help, `forget` is the way on: it takes pushed commits for safe, and says how to give work up. */
async function wayOn(context: Context, { id }: Worker, worktree: Worktree, { why, reason }: Obstacle): Promise<Hold> {
  const forget = step("worker forget", { name: id });
  if (why !== "unmerged" || worktree.detached || worktree.home) return hold(why, reason, forget);
  const target = await targetBranchOf(context, worktree);
  if (target !== null && (await hasBranch(gitRuntime(context), context.team.root, target))) {
    return hold(why, reason, step("merge", { names: [id] }));
  }
  const gone = target === null ? "It has no target branch." : `Its target, ${printableLine(target)}, no longer exists.`;
  return hold(why, `${reason} ${gone}`, forget);
}
