// What `intercom recover` shows of a move that stopped part of the way, and how it finishes one or gives it up.
import { existsSync } from "node:fs";
import { IntercomError, messageOf } from "../base/errors.ts";
import { forPerson, hint, step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { lockedByGit } from "../git/branch-holder.ts";
import { CheckoutBusy, withFiles } from "../git/checkout-busy.ts";
import type { FileChange } from "../git/checkout-files.ts";
import { decoded } from "../git/steady-git.ts";
import type { Merge } from "../ledger/merges.ts";
import type { Recovered } from "../recovery/recoverable.ts";
import type { Context } from "../team/context.ts";
import { withMergeLock } from "./lock.ts";
import { moveTarget } from "./move.ts";
import {
  cameBeforeInCheckout,
  endAsMerged,
  endMove,
  type Findings,
  inspectMove,
  takeBackMove,
  unfinishedMoves,
} from "./unfinished.ts";

type Ending = Pick<Recovered, "outcome" | "note">;

export function requireMove({ ledger, team }: Context, id: string): Merge {
  const move = ledger.merges.find(id);
  const root = move && ledger.teams.find(move.teamId)?.root;
  if (move && root === team.root) return move;
  throw new IntercomError("not_found", `The team at ${team.root} has no record "${id}".`, {
    hint: root
      ? hint`It is another team's${forPerson(`: use \`--root ${shellWord(root)}\``)}.`
      : hint`${step("recover")} lists the ids.`,
  });
}

/** It changes nothing, and a failure of git's is given as evidence. */
export async function evidenceOf(context: Context, move: Merge): Promise<string[]> {
  let found: Findings;
  try {
    found = await inspectMove(context, move);
  } catch (error) {
    return [messageOf(error)];
  }
  const { left, locks } = found;
  const pathsOf = (changes: readonly FileChange[]): string[] => [...new Set(changes.map(({ path }) => decoded(path)))];
  const edited = pathsOf(left?.edited ?? []);
  const own = pathsOf(left ? [...left.written, ...left.staged] : []);
  return [
    targetEvidence(move, found),
    ...listing(`The merge has changed files in ${move.checkout}. Giving it up takes those changes back.`, own),
    ...listing("Files that have been edited since are kept as they are.", edited),
    ...listing("Git has lock files. If no git command is running there, one was killed: delete them first.", locks),
  ];
}

/** Only this, or a new merge, goes on with a move. It is never built or checked again here. */
export function recoverMove(context: Context, { id, repository }: Merge, abandon: boolean): Promise<Ending> {
  return withMergeLock(context, repository, async () => {
    const move = context.ledger.merges.find(id);
    if (move?.state !== "moving") return { outcome: "nothing_to_do", note: null };
    if (abandon && !existsSync(repository)) {
      endMove(context, move, "dropped");
      return { outcome: "abandoned", note: `Its repository, ${repository}, is gone.` };
    }
    const found = await inspectMove(context, move);
    if (found.isInTarget) return recordFound(context, move, found);
    // The same work may have been merged again since, by a command that was killed before it could record that.
    for (const again of unfinishedMoves(context, repository).filter((other) => isRepeatOf(move, other))) {
      const later = await inspectMove(context, again);
      if (later.isInTarget) return recordFound(context, again, later);
    }
    if (abandon) return giveUp(context, move, "Nothing was merged.");
    if (found.locks.length > 0) throw lockedByGit(found.locks);
    if (!found.commitExists) return giveUp(context, move, "Git has pruned its commit, so merge the worker again.");

    const outcome = await moveTarget(context, move);
    if (outcome.kind === "busy") throw new CheckoutBusy(outcome.reason, outcome.advice, outcome.files);
    if (outcome.kind === "merged") return { outcome: "merged", note: outcome.warnings.join(" ") || null };
    return giveUp(context, move, `${move.target} has changed since, so nothing was merged. Merge the worker again.`);
  });
}

function isRepeatOf(move: Merge, other: Merge): boolean {
  return other.workerId === move.workerId && other.target === move.target && cameBeforeInCheckout(move, other);
}

function recordFound(context: Context, move: Merge, found: Findings): Ending {
  endAsMerged(context, move);
  const locks = listing("If no git command is running, delete the lock files that git has left.", found.locks);
  return { outcome: "merged", note: [`${move.target} already held ${short(move.commit)}.`, ...locks].join(" ") };
}

async function giveUp(context: Context, move: Merge, why: string): Promise<Ending> {
  const { warnings, hadLeftovers } = await takeBackMove(context, move);
  endMove(context, move, "dropped");
  const takenBack = hadLeftovers ? [`Its changes were taken back out of ${move.checkout}.`] : [];
  return { outcome: "abandoned", note: [why, ...takenBack, ...warnings].join(" ") };
}

function targetEvidence({ target, tip, commit }: Merge, found: Findings): string {
  if (found.isInTarget) return `${target} holds the merge, ${short(commit)}, so continuing only records it.`;
  if (!found.commitExists) return `Git has pruned the merge, ${short(commit)}, so continuing gives it up.`;
  if (found.tip === tip) return `${target} is still at ${short(tip)}, so continuing moves it to ${short(commit)}.`;
  const now = found.tip === undefined ? "is gone" : `has moved on to ${short(found.tip)} without the merge`;
  return `${target} ${now}, so continuing gives it up.`;
}

function listing(sentence: string, files: readonly string[]): string[] {
  return files.length > 0 ? [withFiles(sentence, files)] : [];
}

function short(commit: string): string {
  return commit.slice(0, 10);
}
