// Moves the target branch to a merge's commit, and with it the checkout that a person may be using.
import { cancelled, IntercomError, toIntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { recordWrite } from "../base/journal.ts";
import { type Hint, hint, step } from "../base/next-step.ts";
import {
  assertIndexUnlocked,
  type Branch,
  branchHolds,
  findCommit,
  holderOf,
  lastingLocks,
  located,
  lockedByGit,
  locksOn,
  resolveBranch,
  withoutCheckout,
} from "../git/branch-holder.ts";
import { lockBranch } from "../git/branch-lock.ts";
import { CheckoutBusy } from "../git/checkout-busy.ts";
import { changesBetween, type FileChange, stagedAgainst } from "../git/checkout-files.ts";
import { gitFailure, type RegisteredTree } from "../git/git.ts";
import { assertNothingInTheWay } from "../git/in-the-way.ts";
import { findLeftovers, isEmpty, type Leftovers, takeBack } from "../git/leftovers.ts";
import { decoded, steadyGitResult } from "../git/steady-git.ts";
import type { Merge } from "../ledger/merges.ts";
import type { Context } from "../team/context.ts";
import { warningsAfterMove } from "./aftermath.ts";
import { endMove, takeBackMove, unfinishedMoves } from "./unfinished.ts";

export { settleMoves } from "./unfinished.ts";

/** How often a step is tried that a person's git command can get in front of. */
const TRIES = 3;

export type MoveRequest = Pick<Merge, "workerId" | "repository" | "target" | "head" | "tip" | "commit" | "checked">;

export type MoveOutcome =
  | { readonly kind: "merged"; readonly warnings: readonly string[] }
  | { readonly kind: "target_moved" }
  | {
      readonly kind: "busy";
      /** A sentence, which doesn't list the files. */
      readonly reason: string;
      readonly files: readonly string[];
      /** What the person can do about it. */
      readonly advice: Hint;
    };

/** One move, from its record in the ledger to its end. */
interface Move {
  readonly context: Context;
  readonly branch: Branch;
  readonly changes: readonly FileChange[];
  readonly warnings: string[];
  row: Merge;
  /** Whether files or locks of this move may be left, so that its record must stay if it fails. */
  mayHaveLeftSomething: boolean;
}

/**
 * Moves the target from `tip` to `commit`, or leaves it where it is. Call it under the merge lock, after `settleMoves`.
 * Once it has begun to write files, it finishes even if the operation is cancelled.
 */
export async function moveTarget(context: Context, request: MoveRequest, confirm?: () => void): Promise<MoveOutcome> {
  const move = await beginMove(context, request);
  try {
    for (let tries = 0; tries < TRIES; tries++) {
      const outcome = await tryMove(move, confirm);
      if (outcome === "checkout_changed") continue;
      if (outcome.kind === "target_moved") forgetIfTraceless(move);
      return outcome;
    }
    throw new CheckoutBusy(`Checkouts keep switching to and from ${request.target}.`, "Wait until that has stopped.");
  } catch (error) {
    forgetIfTraceless(move);
    if (error instanceof CheckoutBusy) {
      return { kind: "busy", reason: error.reason, files: error.files, advice: error.advice };
    }
    throw context.signal?.aborted && !move.mayHaveLeftSomething ? cancelled() : error;
  }
}

/** Saves the move. One that was begun before, for the same commit, is continued. */
async function beginMove(context: Context, request: MoveRequest): Promise<Move> {
  const { runtime, ledger, team } = context;
  const { workerId, repository, target, head, tip, commit, checked } = request;
  const [branch, changes] = await Promise.all([
    resolveBranch(runtime, repository, target),
    changesBetween(runtime, withoutCheckout(repository), tip, commit),
  ]);
  const earlier = unfinishedMoves(context, repository).find(
    (move) => move.commit === commit && move.target === target && move.workerId === workerId,
  );
  const row: Merge = earlier ?? {
    ...{ id: newId("g"), teamId: team.id, workerId, repository, target, head, tip, commit, checked },
    ...{ state: "moving", checkout: null, spared: [], atMs: runtime.now() },
  };
  if (earlier === undefined) ledger.durably(() => ledger.merges.insert(row));
  return { context, branch, changes, warnings: [], row, mayHaveLeftSomething: earlier !== undefined };
}

async function tryMove(move: Move, confirm?: () => void): Promise<MoveOutcome | "checkout_changed"> {
  const { context, branch, row } = move;
  const { runtime, ledger, team } = context;
  const holder = await holderOf(runtime, branch);
  const tree = holder && (await located(runtime, holder, team.root));
  // A person who is writing a commit's message holds the index. Locking the branch now could fail that commit.
  const held = tree ? await lastingLocks(() => locksOn(branch, tree)) : [];
  if (held.length > 0) throw lockedByGit(held);
  const stagedBefore = tree ? await stagedAgainst(runtime, tree, row.tip) : [];

  const message = `intercom: merge ${ledger.workers.nameOf(row.workerId) ?? row.workerId}`;
  const update = { ref: branch.ref, from: row.tip, to: row.commit, message };
  const lock = await lockBranch(runtime, tree ?? withoutCheckout(row.repository), update);
  try {
    if (!lock.isHeld) return await whyNotLocked(move, tree, (await lock.release()).stderr);
    // Only now can that checkout no longer commit or switch.
    if ((await holderOf(runtime, branch))?.gitDir !== tree?.gitDir) return "checkout_changed";
    if (context.signal?.aborted) throw cancelled();
    confirm?.();
    await takeBackEarlierMoves(move, tree);
    if (tree) await updateCheckout(move, tree);
    move.mayHaveLeftSomething = true;
    const { code, stderr } = await lock.commit();
    await recordMerged(move, tree, stderr);
    const locks = code === 0 ? [] : locksOn(branch, tree);
    const later = await warningsAfterMove(context, { ...move, tree, stagedBefore, locks });
    return { kind: "merged", warnings: [...move.warnings, ...later] };
  } finally {
    const wasKilled = (await lock.release()).code < 0;
    move.mayHaveLeftSomething ||= wasKilled;
  }
}

async function whyNotLocked(move: Move, tree: RegisteredTree | undefined, stderr: string): Promise<MoveOutcome> {
  const { context, branch, row } = move;
  if ((await findCommit(context.runtime, row.repository, branch.ref)) !== row.tip) return { kind: "target_moved" };
  const locks = locksOn(branch, tree);
  throw locks.length > 0 ? lockedByGit(locks) : gitFailure(["update-ref"], stderr);
}

async function takeBackEarlierMoves(move: Move, tree: RegisteredTree | undefined): Promise<void> {
  const { context, row, changes } = move;
  for (const earlier of unfinishedMoves(context, row.repository)) {
    const isHere = earlier.checkout === tree?.path;
    if (!isHere && earlier.target !== row.target) continue;
    const { warnings, isComplete } = await takeBackMove(context, earlier, isHere ? changes : []);
    move.warnings.push(...warnings);
    if (!isComplete) continue;
    if (earlier.id !== row.id) endMove(context, earlier, "dropped");
    else if (earlier.checkout !== null) save(move, { checkout: null, spared: [] });
  }
}

/** Brings the checkout's files and index to the commit, or leaves them as they were. */
async function updateCheckout(move: Move, tree: RegisteredTree): Promise<void> {
  const { context, changes, row, mayHaveLeftSomething } = move;
  const { runtime } = context;
  for (let tries = 1; ; tries++) {
    await assertIndexUnlocked(tree);
    const spared = await assertNothingInTheWay(runtime, tree, changes);
    // If this fails, so does the next step, which says why.
    await steadyGitResult(runtime, tree, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
    if (context.signal?.aborted) throw cancelled();

    // A move that is continued may have staged some of those paths itself.
    if (row.checkout === null) save(move, { checkout: tree.path, spared });
    move.mayHaveLeftSomething = true;
    const args = ["read-tree", "-m", "-u", "--no-recurse-submodules", row.tip, row.commit];
    const { code, stderr } = await steadyGitResult(runtime, tree, args);
    if (code === 0) return;

    const failure = gitFailure(args, stderr);
    const left = await undoFailedUpdate(move, tree, spared, code < 0).catch((error: unknown) => {
      const files = `Some of the merge's files may be in ${tree.path}.`;
      throw stopped(row, `${failure.message} ${files} ${toIntercomError(error).message}`, error);
    });
    save(move, { checkout: row.checkout, spared: row.spared });
    move.mayHaveLeftSomething = mayHaveLeftSomething;
    // Git refuses without writing if another command has the index for a moment, or a file has just been edited.
    if (isEmpty(left) && code > 0 && tries < TRIES) continue;
    const edited = left.edited.map(({ path }) => decoded(path));
    throw new CheckoutBusy(`In ${tree.path}, ${failure.message}`, failure.advice, edited);
  }
}

async function undoFailedUpdate(
  { context: { runtime }, row }: Move,
  tree: RegisteredTree,
  spared: readonly string[],
  wasKilled: boolean,
): Promise<Leftovers> {
  const left = await findLeftovers(runtime, tree, { from: row.tip, to: row.commit, spared, hasJustFailed: true });
  await takeBack(runtime, tree, left);
  if (wasKilled) await assertIndexUnlocked(tree);
  return left;
}

/** Git's own word is not enough: the branch is read back. */
async function recordMerged(move: Move, tree: RegisteredTree | undefined, stderr: string): Promise<void> {
  const { context, branch, row } = move;
  const isInTarget = await branchHolds(context.runtime, branch, row.commit).catch((cause: unknown) => {
    const message = `Whether ${row.target} has moved could not be read. ${toIntercomError(cause).message}`;
    throw new IntercomError("outcome_unknown", message, { hint: recoveryHint(row), cause });
  });
  if (!isInTarget) throw stopped(row, `${row.target} was not moved. ${gitFailure(["update-ref"], stderr).message}`);
  recordWrite({ place: "target", id: row.target, before: { commit: row.tip }, after: { commit: row.commit } });
  context.ledger.durably(() => {
    // All that an earlier move can still have here is index entries, which the target now holds.
    const earlier = unfinishedMoves(context, row.repository).filter(({ checkout }) => checkout === tree?.path);
    for (const other of earlier) if (other.id !== row.id) endMove(context, other, "dropped");
    endMove(context, row, "merged");
  });
}

function save(move: Move, changes: Pick<Merge, "checkout" | "spared">): void {
  const { ledger } = move.context;
  move.row = ledger.durably(() => ledger.merges.update(move.row, changes));
}

function forgetIfTraceless({ context, row, mayHaveLeftSomething }: Move): void {
  if (!mayHaveLeftSomething) context.ledger.merges.remove("id = ?", row.id);
}

function stopped(row: Merge, message: string, cause?: unknown): IntercomError {
  return new IntercomError("checkout_busy", message, { hint: recoveryHint(row), cause });
}

function recoveryHint({ id }: Merge): Hint {
  return hint`${step("recover")} shows what is left, and ${step("recover", { id })} finishes the merge.`;
}
