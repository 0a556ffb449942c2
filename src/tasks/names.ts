import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { hint, step } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import { REVIEWER_SUFFIX, type Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { nameKey } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

export const PARTS = ["author", "reviewer"] as const;
export type Part = (typeof PARTS)[number];

/** An id finds any task of the team. A name finds the newest task of that name. */
export function findTask({ ledger, team }: TeamScope, nameOrId: string): Task | undefined {
  if (nameOrId.includes("\0")) return undefined;
  const byId = ledger.tasks.find(nameOrId);
  return byId?.teamId === team.id ? byId : ledger.tasks.named(team.id, nameKey(nameOrId));
}

export function requireTask(scope: TeamScope, nameOrId: string): Task {
  const task = findTask(scope, nameOrId);
  if (task) return task;
  const message = `The team at ${scope.team.root} has no task named "${shorten(nameOrId, LIMITS.nameCharacters)}".`;
  throw new IntercomError("not_found", message, { hint: hint`${step("task list")} lists its tasks.` });
}

export function reviewerName({ name }: Pick<Task, "name">): string {
  return name + REVIEWER_SUFFIX;
}

/** Undefined before that worker's start, and after a start that was taken back. */
export function workerIn({ ledger }: TeamScope, task: Task, part: Part): Worker | undefined {
  const id = part === "author" ? task.authorId : task.reviewerId;
  return id === null ? undefined : ledger.workers.find(id);
}

/** The worker that the task waits for, if it waits for one. */
export function workerInTurn(scope: TeamScope, task: Task): Worker | undefined {
  if (task.state === "working") return workerIn(scope, task, "author");
  return task.state === "reviewing" && task.round?.verdict === null ? workerIn(scope, task, "reviewer") : undefined;
}

export function workersOf(scope: TeamScope, task: Task): Worker[] {
  return PARTS.flatMap((part) => workerIn(scope, task, part) ?? []);
}

export function textOf({ ledger }: TeamScope, { id }: Task): string {
  return ledger.taskEntries.latest(id, "added")?.text ?? "";
}

/** What the author said of its last submission. */
export function summaryOf({ ledger }: TeamScope, { id }: Task): string {
  return ledger.taskEntries.latest(id, "submitted")?.text ?? "";
}

/** Every line is marked, so that none of a worker's text can pass for Intercom's. */
export function quoted(text: string): string {
  return text.trim().replace(/^/gm, "> ");
}
