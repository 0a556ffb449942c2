// Sends work back to be done again, three times at most for each kind of cause.
import { step } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import type { Party } from "../ledger/messages.ts";
import type { ReturnKind, Task } from "../ledger/tasks.ts";
import type { TeamScope } from "../team/scope.ts";
import { change, giveToAuthor, hold } from "./change.ts";
import { quoted } from "./names.ts";

const MOST_RETURNS = 3;
const SHOWN_CHARACTERS = 4000;

const WHAT: Readonly<Record<ReturnKind, string>> = {
  check: "It has failed the check",
  review: "Its reviewer has asked for changes",
  conflict: "It has had a conflict",
  void: "Its reviewer has changed the files under review",
};

export function returnToAuthor(
  scope: TeamScope,
  task: Task,
  kind: Exclude<ReturnKind, "void">,
  sender: Party,
  text: string,
): void {
  const counted = countReturn(scope, task, kind, text);
  if (counted) giveToAuthor(scope, counted, sender, text);
}

/** Counts one more return. If that is one too many, it holds the task and gives undefined. */
export function countReturn(scope: TeamScope, task: Task, kind: ReturnKind, latest: string): Task | undefined {
  const count = (task.returns[kind] ?? 0) + 1;
  const counted = change(scope, task, { returns: { ...task.returns, [kind]: count } });
  if (count <= MOST_RETURNS) return counted;
  const { name } = task;
  const text = `${WHAT[kind]} ${count} times. The last time:\n${quoted(shorten(latest, SHOWN_CHARACTERS))}`;
  const way =
    kind === "void"
      ? { next: step("task retry", { name }) }
      : { next: step("task revise", { name }, "text"), unsent: latest };
  hold(scope, counted, { reason: "rounds", text, ...way });
  return undefined;
}
