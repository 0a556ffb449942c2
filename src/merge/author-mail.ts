// What an author is told when its work can't be merged.

import { printableLine, shorten } from "../base/text.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Begun } from "./conflict.ts";
import { isSetAside, listPaths, pathLines } from "./paths.ts";
import type { CheckFailed, Conflict } from "./work.ts";

const THEN_REPORT = "Commit if you can: if you can't, leave your changes in the worktree. Then report again.";

export function conflictMail(target: string, { tip, paths }: Conflict, begun: Begun): string {
  const where = paths.length > 0 ? ` in:\n${pathLines(paths)}` : ".";
  return `Your work was not merged: it conflicts with ${target}${where}\n${adviceOn(begun, target, tip)}`;
}

export function markersMail(target: string, paths: readonly string[]): string {
  return [
    `Your work was not merged: its conflict with ${target} is not resolved in:`,
    pathLines(paths),
    howToResolve(paths),
  ].join("\n");
}

export function checkMail({ remote }: Worker, target: string, failure: CheckFailed): string {
  return [
    `Your work was not merged: once it was combined with ${target}, ${endingOf(failure)}.`,
    ...evidenceOf(target, failure),
    ...(remote
      ? [
          `The check ran on the coordinator's machine, so you can't open its logs. To repeat it, get that machine's ${target} with \`git merge ${failure.tip}\`, and run the check in your worktree.`,
        ]
      : []),
    `${target} may have changes that your branch lacks. Mend what your work causes. ${THEN_REPORT}`,
  ].join("\n");
}

/** Such as `the check (npm test) exited with 1`. */
export function endingOf({ record, setupFailed }: CheckFailed): string {
  return `the ${setupFailed ? "set-up" : "check"} (${shorten(printableLine(record.line), 200)}) ${record.ending}`;
}

export function evidenceOf(
  target: string,
  { record, tail, targetBroken, targetRecord, warnings }: CheckFailed,
): string[] {
  const output = tail === "" ? [] : ["The end of its output:", tail.replace(/^/gm, "  | ")];
  const broken = targetBroken
    ? [`${target} fails without this work too, so the fault may lie there. That log is ${targetRecord.log}`]
    : [];
  return [...output, `The whole log is ${record.log}`, ...broken, ...warnings];
}

function adviceOn(begun: Begun, target: string, tip: string): string {
  if (begun.kind === "begun") return `The merge of ${target} is begun in your worktree. ${howToResolve(begun.paths)}`;
  const isBlocked = begun.kind === "not_begun" && begun.cause === "worktree";
  const why = isBlocked ? `, because ${begun.reason}. See to that first` : "";
  return `No merge was begun in your worktree${why}. Run \`git merge ${tip}\`, resolve the conflicts, commit, and report again. If you can't run that, report and end your turn: the next try will begin the merge for you.`;
}

function howToResolve(paths: readonly string[]): string {
  const aside = paths.filter(isSetAside);
  return [
    "Edit each file so that it keeps what both sides need, and has no conflict markers.",
    "A binary file, or one that a side deleted, has no markers: keep it, replace it or delete it.",
    ...(aside.length > 0
      ? [`Rename or delete what git set aside because a folder has its name: ${listPaths(aside)}.`]
      : []),
    THEN_REPORT,
  ].join(" ");
}
