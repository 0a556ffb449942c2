// Whether a worker's commits would outlive its worktree and its branch.
import { deleteBranch, useOfBranch } from "../../git/delete-branch.ts";
import { git, gitRuntime } from "../../git/git.ts";
import { type Checkout, refNames } from "../../git/repository.ts";
import type { Worktree } from "../../git/types.ts";
import type { Head } from "../../git/worktree-head.ts";
import type { Context } from "../../team/context.ts";
import { hasTargetAtHome, isMerged } from "../merged.ts";
import { targetBranchOf } from "../target.ts";
import { failureAsObstacle, type Obstacle, obstacle } from "./obstacle.ts";

/** A branch or a detached HEAD, with what else has its commit. */
export interface Tip extends Head {
  readonly merged: boolean;
  /** It is merged, or the worker has added nothing to it. */
  readonly finished: boolean;
  /** The other branches, remote-tracking branches, tags and pins that contain it. Not read if it is merged. */
  readonly holders: readonly string[];
}

export interface BranchTip extends Tip {
  readonly branch: string;
}

export async function readTip<Read extends Head>(
  context: Context,
  worktree: Worktree,
  head: Read,
): Promise<Read & Tip> {
  const { branch, commit } = head;
  const merged = await isMerged(context, { worktree }, commit);
  const selection = ["--contains", commit, "refs/heads", "refs/remotes", "refs/tags", "refs/intercom"];
  const refs = merged ? [] : await refNames(gitRuntime(context), context.team.root, selection);
  const holders = refs.filter((ref) => branch === null || ref !== `refs/heads/${branch}`);
  return { ...head, merged, finished: merged || commit === worktree.base, holders };
}

/** Why the worktree must stay for the sake of these commits. With `mergedOnly`, pushed commits are not enough. */
export function obstacleOfTip(tip: Tip, worktree: Worktree, mergedOnly: boolean): Obstacle | undefined {
  const { branch, commit, merged, finished, holders } = tip;
  // A worktree that was made without a branch only shows another's commit, which must merely stay reachable.
  const isSafe =
    branch === null && worktree.detached ? merged || holders.length > 0 : finished || (!mergedOnly && isShared(tip));
  if (isSafe) return undefined;
  const subject = branch === null ? "Its detached HEAD" : `Branch ${branch}`;
  if (isShared(tip)) return obstacle("unmerged", `${subject} has commits that are not merged.`);
  const rescue = branch === null ? ` \`git branch NAME ${commit}\` keeps them.` : "";
  return obstacle("unmerged", `${subject} has commits that are neither merged nor pushed.${rescue}`);
}

/** A branch's work counts as shared only on a branch that is no worker's. */
function isShared({ branch, holders }: Tip): boolean {
  const branches = holders.filter(isBranch);
  return branches.some((ref) => branch === null || !ref.startsWith("refs/heads/intercom/"));
}

function isBranch(ref: string): boolean {
  return /^refs\/(heads|remotes)\//.test(ref);
}

/** Why the worker's own branch must stay once its worktree has gone. */
export async function obstacleToDeleting(
  context: Context,
  project: Checkout,
  worktree: Worktree,
  { branch, merged, finished, holders }: BranchTip,
): Promise<Obstacle | undefined> {
  const runtime = gitRuntime(context);
  const use = await useOfBranch(runtime, project, branch, worktree.path);
  if (use !== undefined) return obstacle("in_use", use);
  const isInCheckout = async (): Promise<boolean> =>
    !hasTargetAtHome(context, worktree) &&
    holders.includes(`refs/heads/${(await git(runtime, project.top, ["branch", "--show-current"])).slice(0, -1)}`);
  const isSpare = merged || (finished && holders.some(isBranch)) || (await isInCheckout());
  if (!isSpare) return obstacle("unmerged", "It has commits that are not merged.");
  const isTarget = branch === (await targetBranchOf(context, worktree));
  return isTarget ? obstacle("in_use", "Work is merged into it.") : undefined;
}

/** Deletes the branch at the commit that was judged, or says why it stays. Call it under the repository's lock. */
export async function deleteIfSpare(
  context: Context,
  project: Checkout,
  worktree: Worktree,
  judged: BranchTip,
): Promise<Obstacle | undefined> {
  try {
    // The branch that held an unmerged commit may have been deleted since, by another removal.
    const tip = judged.merged ? judged : await readTip(context, worktree, judged);
    const found = await obstacleToDeleting(context, project, worktree, tip);
    if (found === undefined) await deleteBranch(gitRuntime(context), project.top, tip.branch, tip.commit);
    return found;
  } catch (error) {
    return failureAsObstacle(error);
  }
}
