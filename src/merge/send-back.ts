// Sends a conflict or a failed check back to its author, and words the refusal for whoever asked for the merge.

import { IntercomError } from "../base/errors.ts";
import { forPerson, type Hint, hint, type Step, step } from "../base/next-step.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { post } from "../mail/post.ts";
import { mailId } from "../mail/view.ts";
import type { Context } from "../team/context.ts";
import { pathOn, worktreeOf } from "../worker/remote-state.ts";
import { authorState } from "./author.ts";
import { checkMail, conflictMail, endingOf, evidenceOf, markersMail } from "./author-mail.ts";
import { beginConflictMerge } from "./conflict.ts";
import { listPaths } from "./paths.ts";
import type { CheckFailed, Conflict } from "./work.ts";

export interface Attempt {
  readonly worker: Worker;
  readonly target: string;
  /** The command that tries this merge again. */
  again(changes?: { readonly commitAll: true }): Step;
}

export async function conflictRefusal(context: Context, attempt: Attempt, conflict: Conflict): Promise<IntercomError> {
  const { worker, target, again } = attempt;
  const { tip, paths } = conflict;
  if (conflict.markers) return markersRefusal(context, attempt, paths);
  const begun = await beginConflictMerge(context, worker, tip);
  const id = mailAuthor(context, worker, conflictMail(target, conflict, begun));
  const message = [
    `${worker.name} conflicts with ${target}${paths.length > 0 ? ` in ${listPaths(paths)}` : ""}, and was not merged.`,
    begun.kind === "begun" && `The merge of ${target} is begun in its worktree, with the conflicts left to resolve.`,
    begun.kind === "not_begun" && `No merge was begun in its worktree, because ${begun.reason}.`,
    `${worker.name} was sent this in ${id}.`,
  ];
  const next = begun.kind === "begun" ? again({ commitAll: true }) : again();
  return new IntercomError("merge_conflict", message.filter(Boolean).join(" "), {
    hint: hint`${await awaitAuthor(context, worker)}, then give ${next}.`,
    details: { target, paths, begun: begun.kind === "begun", message: id },
  });
}

export async function markersRefusal(
  context: Context,
  attempt: Attempt,
  paths: readonly string[],
): Promise<IntercomError> {
  const { worker, target, again } = attempt;
  const id = mailAuthor(context, worker, markersMail(target, paths));
  const message = `${worker.name} has an unresolved conflict in ${listPaths(paths)}, and was not merged. It was sent this in ${id}.`;
  return new IntercomError("merge_conflict", message, {
    hint: hint`${await awaitAuthor(context, worker)}, then give ${again({ commitAll: true })}.`,
    details: { target, paths, message: id },
  });
}

export async function checkRefusal(context: Context, attempt: Attempt, failure: CheckFailed): Promise<IntercomError> {
  const { worker, target, again } = attempt;
  const { record, tail, setupFailed, targetBroken } = failure;
  if (worker.remote) await (await import("./remote-work.ts")).offerTarget(context, worker, [failure.tip]);
  const id = mailAuthor(context, worker, checkMail(worker, target, failure));
  const message = [
    `${worker.name} was not merged: on its merge with ${target}, ${endingOf(failure)}.`,
    ...(record.reused ? ["That is the result of an earlier run on the same files."] : []),
    ...evidenceOf(target, failure),
    `${worker.name} was sent this in ${id}.`,
  ];
  const mend = targetBroken
    ? hint`Mend ${target} or the ${setupFailed ? "set-up" : "check"}`
    : await awaitAuthor(context, worker);
  return new IntercomError("check_failed", message.join("\n"), {
    hint: hint`${mend}, then give ${again()}.${forPerson("", " Only a person's merge checks the same files again.")}`,
    details: { target, check: record, tail, setupFailed, targetBroken, message: id },
  });
}

/**
 * A worker that has ended gets its mail when it is resumed. The same words are not queued twice. They are sent again
 * once they have been read, as the author may have reported without mending anything, and nothing else would wake it.
 */
function mailAuthor(context: Context, { id }: Worker, text: string): string {
  const { messages, workers } = context.ledger;
  const unread = messages
    .queuedFor(context.team.id, id)
    .find((mail) => mail.sender === INTERCOM && messages.find(mail.id)?.text === text);
  const message = unread ?? post(context, { sender: INTERCOM, recipient: id, kind: "message", text }).message;
  workers.outdateReport(id);
  return mailId(message.id);
}

async function awaitAuthor(context: Context, worker: Worker): Promise<Hint> {
  const { id, name } = worker;
  const byHand = forPerson(`, or mend it yourself in ${pathOn(worker, worktreeOf(worker)?.path ?? "")}`);
  return (await authorState(context, id)) !== "ended"
    ? hint`Wait for its report with ${step("wait", { names: [name] })}${byHand}`
    : hint`${name} has ended. Bring it back with ${step("worker resume", { names: [name] })}${byHand}`;
}
