// Sends a conflict or a failed check back to its author, and words the refusal for whoever asked for the merge.
import { IntercomError } from "../base/errors.ts";
import { forPerson, type Hint, hint, type Step, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { post } from "../mail/post.ts";
import { mailId } from "../mail/view.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import { type Begun, beginConflictMerge } from "./conflict.ts";
import { listPaths, pathLines } from "./paths.ts";
import type { CheckFailed, Conflict } from "./work.ts";

export interface Attempt {
  readonly worker: Worker;
  readonly target: string;
  /** The command that tries this merge again. */
  again(changes?: { readonly commitAll: true }): Step;
}

const THEN_REPORT = "Commit if you can: if you can't, leave your changes in the worktree. Then report again.";

export async function conflictRefusal(context: Context, attempt: Attempt, conflict: Conflict): Promise<IntercomError> {
  const { worker, target, again } = attempt;
  const { tip, paths } = conflict;
  if (conflict.markers) return markersRefusal(context, attempt, paths);
  const begun = await beginConflictMerge(context, worker, tip);
  const where = paths.length > 0 ? ` in:\n${pathLines(paths)}` : ".";
  const text = `Your work was not merged: it conflicts with ${target}${where}\n${adviceOn(begun, target, tip)}`;
  const id = mailAuthor(context, worker, text);
  const message = [
    `${worker.name} conflicts with ${target}${paths.length > 0 ? ` in ${listPaths(paths)}` : ""}, and was not merged.`,
    begun.kind === "begun" && `The merge of ${target} is begun in its worktree, with the conflicts left to resolve.`,
    begun.kind === "not_begun" && `No merge was begun in its worktree, because ${begun.reason}.`,
    `It was told so in ${id}.`,
  ];
  const next = begun.kind === "begun" ? again({ commitAll: true }) : again();
  return new IntercomError("merge_conflict", message.filter(Boolean).join(" "), {
    hint: hint`${awaitAuthor(context, worker)}, then give ${next}.`,
    details: { target, paths, begun: begun.kind === "begun", message: id },
  });
}

export function markersRefusal(context: Context, attempt: Attempt, paths: readonly string[]): IntercomError {
  const { worker, target, again } = attempt;
  const text = [
    `Your work was not merged: its conflict with ${target} is not resolved in:`,
    pathLines(paths),
    `Edit each file so that it keeps what both sides need, and has no conflict markers. ${THEN_REPORT}`,
  ];
  const id = mailAuthor(context, worker, text.join("\n"));
  const message = `${worker.name} has an unresolved conflict in ${listPaths(paths)}, and was not merged. It was told so in ${id}.`;
  return new IntercomError("merge_conflict", message, {
    hint: hint`${awaitAuthor(context, worker)}, then give ${again({ commitAll: true })}.`,
    details: { target, paths, message: id },
  });
}

export function checkRefusal(context: Context, attempt: Attempt, failure: CheckFailed): IntercomError {
  const { worker, target, again } = attempt;
  const { record, tail, setupFailed, targetBroken, targetRecord, warnings } = failure;
  const command = `${setupFailed ? "set-up" : "check"} (${shorten(printableLine(record.line), 200)})`;
  const output = tail === "" ? [] : ["The end of its output:", tail.replace(/^/gm, "  | ")];
  const broken = targetBroken
    ? [`${target} fails without this work too, so the fault may lie there. That log is ${targetRecord.log}`]
    : [];
  const account = [...output, `The whole log is ${record.log}`, ...broken, ...warnings];
  const text = [
    `Your work was not merged: once it was combined with ${target}, the ${command} ${record.ending}.`,
    ...account,
    `${target} may have changes that your branch lacks. Mend what your work causes. ${THEN_REPORT}`,
  ];
  const id = mailAuthor(context, worker, text.join("\n"), `check ${record.log}`);
  const message = [
    `${worker.name} was not merged: on its merge with ${target}, the ${command} ${record.ending}.`,
    ...(record.reused ? ["That is the result of an earlier run on the same files."] : []),
    ...account,
    `${worker.name} was sent this in ${id}.`,
  ];
  const mend = targetBroken
    ? hint`Mend ${target} or the ${setupFailed ? "set-up" : "check"}`
    : awaitAuthor(context, worker);
  return new IntercomError("check_failed", message.join("\n"), {
    hint: hint`${mend}, then give ${again()}.${forPerson("", " Only a person's merge checks the same files again.")}`,
    details: { target, check: record, tail, setupFailed, targetBroken, message: id },
  });
}

function adviceOn(begun: Begun, target: string, tip: string): string {
  if (begun.kind === "begun") {
    return `The merge of ${target} is begun in your worktree. Edit each file so that it keeps what both sides need, and has no conflict markers. For a file that one side deleted, keep it or delete it. ${THEN_REPORT}`;
  }
  const why = begun.kind === "not_begun" && begun.cause === "worktree" ? `, because ${begun.reason}` : "";
  return `No merge was begun in your worktree${why}. Run \`git merge ${tip}\`, resolve the conflicts, commit, and report again. If you can't run that, report and end your turn: the next try will begin the merge for you.`;
}

/** A worker that has ended gets its mail when it is resumed. */
function mailAuthor(context: Context, { id }: Worker, text: string, key: string | null = null): string {
  const { message, duplicate } = post(context, { sender: INTERCOM, recipient: id, kind: "message", text, key });
  if (!duplicate) context.ledger.workers.outdateReport(id);
  return mailId(message.id);
}

function awaitAuthor(context: Context, { id, name, worktree }: Worker): Hint {
  const byHand = forPerson(`, or mend it yourself in ${worktree?.path}`);
  return openRecordOf(context, id)
    ? hint`Wait for its report with ${step("wait", { names: [name] })}${byHand}`
    : hint`Bring it back with ${step("worker resume", { names: [name] })}${byHand}`;
}
