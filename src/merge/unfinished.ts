// Moves that stopped part of the way. Git tells how each ended, and what one left in a checkout is not the person's.
import { recordWrite } from "../base/journal.ts";
import {
  assertIndexUnlocked,
  assertNoOperation,
  type Branch,
  branchHolds,
  checkoutAt,
  findCommit,
  lastingLocks,
  locksOn,
  resolveBranch,
} from "../git/branch-holder.ts";
import { withFiles } from "../git/checkout-busy.ts";
import type { FileChange } from "../git/checkout-files.ts";
import type { RegisteredTree } from "../git/git.ts";
import { findLeftovers, isEmpty, type Leftovers, takeBack } from "../git/leftovers.ts";
import { registeredTrees } from "../git/registered-tree.ts";
import { decoded } from "../git/steady-git.ts";
import type { Merge, MergeState } from "../ledger/merges.ts";
import type { Context } from "../team/context.ts";

/** What git shows of an unfinished move. */
export interface Findings {
  /** The target's tip now. Undefined if the branch is gone. */
  readonly tip: string | undefined;
  readonly isInTarget: boolean;
  /** False once git has pruned the commit, which nothing refers to until it is merged. */
  readonly commitExists: boolean;
  /** Git's lock files, of a command that still runs or that was killed. */
  readonly locks: readonly string[];
  readonly left: Left | undefined;
}

interface Left extends Leftovers {
  readonly tree: RegisteredTree;
}

export interface TakenBack {
  readonly warnings: readonly string[];
  readonly hadLeftovers: boolean;
  /** False if index entries were kept for the next move. */
  readonly isComplete: boolean;
}

/**
 * Records how the repository's unfinished moves ended, and returns those that turned out to be merged. It only reads
 * git. A move that left files or locks stays unfinished. Call it under the merge lock.
 */
export async function settleMoves(context: Context, repository: string): Promise<Merge[]> {
  const merged: Merge[] = [];
  for (const move of unfinishedMoves(context, repository)) {
    const { isInTarget, locks, left } = await inspectMove(context, move);
    if (isInTarget) merged.push(endAsMerged(context, move));
    else if (locks.length === 0 && (left === undefined || isEmpty(left))) endMove(context, move, "dropped");
  }
  return merged;
}

export function unfinishedMoves({ ledger }: Context, repository: string): Merge[] {
  return ledger.merges.moving().filter((move) => move.repository === repository);
}

export function endMove({ ledger }: Context, move: Merge, state: Exclude<MergeState, "moving">): Merge {
  return ledger.durably(() => ledger.merges.update(move, { state }));
}

export function cameBeforeInCheckout({ id, checkout, atMs }: Merge, later: Merge): boolean {
  return id !== later.id && checkout !== null && checkout === later.checkout && atMs <= later.atMs;
}

/** For a move that is found in the target. It had taken over all that earlier moves left in its checkout. */
export function endAsMerged(context: Context, move: Merge): Merge {
  const isEarlier = (other: Merge): boolean => cameBeforeInCheckout(other, move);
  return context.ledger.durably(() => {
    for (const earlier of unfinishedMoves(context, move.repository).filter(isEarlier))
      endMove(context, earlier, "dropped");
    return endMove(context, move, "merged");
  });
}

/** It changes nothing. */
export async function inspectMove(context: Context, move: Merge): Promise<Findings> {
  const { runtime } = context;
  const branch = await resolveBranch(runtime, move.repository, move.target);
  // Git outlives a command that was killed, and may still be writing.
  const locks = await lastingLocks(() => locksOfMove(branch, move));
  const [tip, commit, isInTarget] = await Promise.all([
    findCommit(runtime, move.repository, branch.ref),
    findCommit(runtime, move.repository, move.commit),
    branchHolds(runtime, branch, move.commit),
  ]);
  const left = isInTarget ? undefined : await leftBy(context, move);
  return { tip, isInTarget, commitExists: commit !== undefined, locks, left };
}

/**
 * Takes the move's files back out of its checkout. If a person has edited one since, and `next` makes the same change
 * to it, the change stays staged: the next move then goes under the edit, and is not refused for it.
 */
export async function takeBackMove(
  context: Context,
  move: Merge,
  next: readonly FileChange[] = [],
): Promise<TakenBack> {
  const left = await leftBy(context, move);
  if (left === undefined || isEmpty(left)) return { warnings: [], hadLeftovers: false, isComplete: true };
  const wanted = new Map(next.map(({ path, to }) => [path, to]));
  const kept = new Set(left.edited.filter(({ path, to }) => to && wanted.get(path) === to));
  const staged = left.staged.filter((change) => !kept.has(change));
  assertNoOperation(left.tree);
  await assertIndexUnlocked(left.tree);
  if (!isEmpty({ ...left, staged })) recordWrite({ place: "leftovers", id: left.tree.path, before: {}, after: null });
  await takeBack(context.runtime, left.tree, { ...left, staged });

  const name = context.ledger.workers.nameOf(move.workerId) ?? move.workerId;
  const edited = left.edited.filter((change) => !kept.has(change)).map(({ path }) => decoded(path));
  const warning = `These files were edited after the merge of ${name} stopped. They are kept, and may hold its changes.`;
  return {
    warnings: edited.length > 0 ? [withFiles(warning, edited)] : [],
    hadLeftovers: true,
    isComplete: staged.length === left.staged.length,
  };
}

async function leftBy({ runtime }: Context, move: Merge): Promise<Left | undefined> {
  const { repository, checkout, tip, commit, spared } = move;
  if (checkout === null) return undefined;
  const [tree, found] = await Promise.all([
    checkoutAt(runtime, repository, checkout),
    findCommit(runtime, repository, commit),
  ]);
  return tree && found
    ? { tree, ...(await findLeftovers(runtime, tree, { from: tip, to: commit, spared })) }
    : undefined;
}

/** Until a move has saved its checkout, any checkout's HEAD may be the one that it locked. */
function locksOfMove(branch: Branch, { repository, checkout }: Merge): string[] {
  const linked = registeredTrees(repository);
  if (checkout !== null) return locksOn(branch, linked.get(checkout.normalize()));
  const locks = [undefined, ...linked.values()].flatMap((tree) => locksOn(branch, tree));
  return [...new Set(locks)].filter((lock) => !lock.endsWith("index.lock"));
}
