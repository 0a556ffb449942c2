// Tasks as users see them.
import { outsideJournals } from "../base/journal.ts";
import { commandLine, type NextStep } from "../base/next-step.ts";
import type { Usage } from "../hosts/usage.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { TaskFacts } from "../ledger/task-entries.ts";
import type { HoldReason, Task, TaskState } from "../ledger/tasks.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import { readTaskUsage } from "../worker/usage.ts";
import { isDriven } from "./lock.ts";
import { textOf } from "./names.ts";

export interface TaskStatus {
  readonly id: string;
  readonly name: string;
  readonly state: TaskState;
  /** Set if its author runs on another machine. */
  readonly machine?: string;
  /** The names of the tasks that it comes after. */
  readonly after: readonly string[];
  readonly held: {
    readonly reason: HoldReason;
    readonly text: string;
    /** The command that ends the hold, and the same as data. */
    readonly command: string;
    readonly next: NextStep;
    /** No agent may end it. */
    readonly needsPerson: boolean;
  } | null;
  /** The branch that it is merged into. Null for a task that changes no code. */
  readonly target: string | null;
  /** The commit that its author last submitted. */
  readonly head: string | null;
  /** The merge. */
  readonly commit: string | null;
  /** The ids of its workers. They still reach a worker that has been forgotten. */
  readonly author: string | null;
  readonly reviewer: string | null;
  /** Its author's and its reviewer's together. The context is the author's. */
  readonly usage: Usage;
}

export interface Board {
  /** Whether any process is moving the tasks along. */
  readonly driven: boolean;
  readonly tasks: readonly TaskStatus[];
}

export type TaskRecordEntry = TaskFacts & { readonly at: string; readonly text: string };

export interface TaskDetails extends TaskStatus {
  readonly text: string;
  /** All that Intercom has observed and done, oldest first. */
  readonly record: readonly TaskRecordEntry[];
}

export function viewTask(scope: TeamScope, task: Task): TaskStatus {
  const { ledger } = scope;
  const { id, name, state, hold, target } = task;
  return {
    id,
    name,
    state,
    ...(task.machine && { machine: task.machine }),
    after: task.after.flatMap((earlier) => ledger.tasks.nameOf(earlier) ?? []),
    held: hold && {
      reason: hold.reason,
      text: hold.text,
      command: commandLine(hold.next),
      next: hold.next,
      needsPerson: hold.needsPerson ?? false,
    },
    target,
    head: task.submission?.head ?? null,
    commit: task.commitId,
    author: task.authorId,
    reviewer: task.reviewerId,
    usage: readTaskUsage(scope, task),
  };
}

/** For a result that shows these tasks to the caller. */
export function showTasks(context: Context, tasks: readonly Task[]): Board {
  noteShown(context, tasks);
  const driven = tasks.some(({ settled }) => !settled) && isDriven(context);
  return { driven, tasks: tasks.map((task) => viewTask(context, task)) };
}

export function showTask(context: Context, task: Task): TaskDetails {
  noteShown(context, [task]);
  const record = context.ledger.taskEntries
    .of(task.id)
    .map(({ facts, atMs, text }) => ({ ...facts, at: new Date(atMs).toISOString(), text }));
  return { ...viewTask(context, task), text: textOf(context, task), record };
}

/** Whether the caller has been shown the task's present commit, in a result or in the notice of its hold. */
export function wasShown(context: Context, { shown, submission, hold }: Task): boolean {
  if (shown[readerOf(context)] === submission?.head) return true;
  const notice = hold?.notice && context.party === COORDINATOR ? context.ledger.messages.find(hold.notice) : undefined;
  return notice !== undefined && (notice.state === "delivered" || notice.claim !== null);
}

/** Remembers which commit the caller has seen, because that is the one that its `task approve` is for. */
export function noteShown(context: Context, tasks: readonly Task[]): void {
  const { ledger, caller } = context;
  const reader = readerOf(context);
  for (const { id, submission, shown, hold } of tasks) {
    const head = submission?.head;
    if (caller.workerId !== null || hold?.reason !== "approval" || !head || shown[reader] === head) continue;
    const save = (): void => {
      const current = ledger.tasks.find(id);
      if (current) ledger.tasks.update(current, { shown: { ...current.shown, [reader]: head } });
    };
    // Having been shown something is no change that an error should tell of.
    outsideJournals(() => ifLedgerAllows(() => ledger.transaction(save)));
  }
}

function readerOf({ caller }: Context): string {
  return caller.terminal?.address ?? "elsewhere";
}
