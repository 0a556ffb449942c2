// The four decisions that a person or the coordinator makes on a task.

import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { Hint, hint, person, step } from "../base/next-step.ts";
import { shortId } from "../base/text.ts";
import type { TaskFacts } from "../ledger/task-entries.ts";
import { isFinished, type Task } from "../ledger/tasks.ts";
import { assertMessageText } from "../mail/send.ts";
import { isPerson } from "../project/person.ts";
import type { Context } from "../team/context.ts";
import { nameOfParty } from "../team/names.ts";
import { tokensUsed } from "./budget.ts";
import { change, giveToAuthor, hold, mailWorker, NO_NUDGES, record } from "./change.ts";
import { isDriven } from "./lock.ts";
import { requireTask, textOf, workerInTurn } from "./names.ts";
import { parkedIfEnded } from "./presence.ts";
import { wasShown } from "./view.ts";

type Decision = Extract<TaskFacts, { kind: "decision" }>["decision"];

/** Approves the `named` commit or, without one, the commit that the caller was last shown. */
export function approveTask(context: Context, name: string, named?: string): Task {
  const byPerson = context.client.options.agent === undefined && isPerson(context.runtime, context.ledger);
  return decide(context, name, "approve", "", (task) => {
    const head = task.submission?.head;
    if (task.hold?.reason !== "approval" || !head) throw wrongState(task, "has no commit that waits for approval");
    if (task.hold.needsPerson && !byPerson) throw onlyAPerson(context, task);
    if (named === undefined ? !wasShown(context, task) : !head.startsWith(named)) {
      throw new IntercomError(
        "wrong_state",
        `${task.name} has a commit, ${shortId(head)}, that you have not been shown.`,
        {
          hint: hint`Look at it with ${step("task show", { name: task.name })}, and then approve it.`,
        },
      );
    }
    return change(context, task, { approval: { head, byPerson }, hold: null });
  });
}

/** Sends the task back to its author with more to do. One that hasn't started gets the text as part of its task. */
export function reviseTask(context: Context, name: string, text: string): Task {
  assertMessageText("revision", text, LIMITS.taskBytes);
  return decide(context, name, "revise", text, (task) => {
    assertOpen(context, task, "can't be revised");
    if (task.state === "waiting") return extend(context, task, text);
    if (task.hold?.unsent) mailWorker(context, task.authorId, context.party, task.hold.unsent);
    const parked = parkedIfEnded(context, task, "author");
    return giveToAuthor(context, change(context, task, { parked }), context.party, text);
  });
}

/** Ends a hold, and lets the driver take the step again. */
export function retryTask(context: Context, name: string): Task {
  return decide(context, name, "retry", "", (task) => {
    const { hold: held, submission } = task;
    if (held === null) throw wrongState(task, "is not held");
    if (held.reason === "approval" || (held.reason === "fenced" && held.workerId)) {
      throw new IntercomError("wrong_state", `${task.name} is held (${held.reason}), which a retry doesn't end.`, {
        hint: hint`Give ${new Hint((reader) => reader.step(held.next), [held.next])}.`,
      });
    }
    const part = held.workerId === task.reviewerId ? "reviewer" : "author";
    const isAtRest = held.reason === "silent" || held.reason === "budget";
    const inTurn = workerInTurn(context, task);
    if (isAtRest && inTurn) mailWorker(context, inTurn.id, context.party, "Go on, and report.");
    const isRead = held.reason !== "no_changes";
    return change(context, task, {
      hold: null,
      nudges: NO_NUDGES,
      parked: held.workerId ? parkedIfEnded(context, task, part) : task.parked,
      submission: submission && {
        ...submission,
        head: isRead ? submission.head : null,
        rerun: task.state !== "working",
      },
      after: task.state === "waiting" ? dependenciesToKeep(context, task) : task.after,
    });
  });
}

/** Ends a task without merging it. The driver then closes its workers, and keeps any unmerged work. */
export function dropTask(context: Context, name: string): Task {
  const { ledger } = context;
  return decide(context, name, "drop", "", (task) => {
    assertOpen(context, task, "can't be dropped");
    for (const dependent of ledger.tasks.dependentsOf(task).filter(({ state }) => state === "waiting")) {
      const text = `It comes after ${task.name}, which was dropped. A retry starts it without that one.`;
      hold(context, dependent, {
        reason: "dependency_dropped",
        text,
        next: step("task drop", { name: dependent.name }),
      });
    }
    return change(context, task, { state: "dropped", hold: null });
  });
}

function decide(context: Context, name: string, decision: Decision, text: string, apply: (task: Task) => Task): Task {
  const { ledger } = context;
  // Conversations are read before the write lock is taken.
  const used = tokensUsed(context, requireTask(context, name));
  return ledger.durably(() => {
    const task = requireTask(context, name);
    const by = nameOfParty(ledger, context.party);
    record(context, task, { kind: "decision", decision, by, head: task.submission?.head ?? null }, text);
    const granted = task.hold?.reason === "budget" && { budgetFrom: used };
    return change(context, apply(task), { revision: task.revision + 1, ...granted });
  });
}

/** A move that a killed driver left, or that a hold has stopped, may never be finished, so it is no obstacle. */
function assertOpen(context: Context, task: Task, what: string): void {
  if (isFinished(task)) throw wrongState(task, what);
  const { name, authorId, hold: held } = task;
  const { merges } = context.ledger;
  const isMoving = held === null && merges.moving().some(({ workerId }) => workerId === authorId) && isDriven(context);
  if (!isMoving && merges.mergedOf(authorId ?? "").length === 0) return;
  const why = isMoving ? "is being merged at this moment" : "has been merged";
  throw new IntercomError("wrong_state", `${name} ${what}: its work ${why}.`, {
    hint: hint`${step("task show", { name })} shows its record.`,
  });
}

function extend(context: Context, task: Task, text: string): Task {
  const whole = `${textOf(context, task)}\n\n${text}`;
  assertMessageText("task", whole, LIMITS.taskBytes);
  record(context, task, { kind: "added", by: nameOfParty(context.ledger, context.party) }, whole);
  return task;
}

/**
 * A dropped task gives way to a newer one of its name, or else to nothing. So does a merge that is no longer in the
 * target, once the hold has said so.
 */
function dependenciesToKeep({ ledger, team }: Context, task: Task): string[] {
  return task.after.flatMap((id) => {
    const earlier = ledger.tasks.find(id);
    if (task.hold?.reason === "target_broken" && task.hold.cause === id) return [];
    if (earlier?.state !== "dropped") return [id];
    const newer = ledger.tasks.named(team.id, earlier.nameKey);
    return newer && newer.state !== "dropped" && !comesAfter(ledger, newer, task.id) ? [newer.id] : [];
  });
}

function comesAfter(ledger: Context["ledger"], task: Task, id: string): boolean {
  const earlier = new Set(task.after);
  // A set's loop also visits what is added during it.
  for (const each of earlier) for (const next of ledger.tasks.find(each)?.after ?? []) earlier.add(next);
  return earlier.has(id);
}

function wrongState({ name, state, hold: held }: Task, what: string): IntercomError {
  return new IntercomError(
    "wrong_state",
    `${name} ${what}: it is ${state}${held ? `, and held (${held.reason})` : ""}.`,
    {
      hint: hint`${step("task show", { name })} shows its record.`,
    },
  );
}

function onlyAPerson({ client }: Context, { name }: Task): IntercomError {
  const next = step("task approve", { name });
  return new IntercomError(
    "not_allowed",
    `${name} changes files that make tools run code, so only a person can approve it.`,
    {
      hint: `Ask the user to read those changes, and to run ${person(client.options).step(next)} in a terminal of their own.`,
    },
  );
}
