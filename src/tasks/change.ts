// Every write to a task. Call these inside a transaction, so that a change of state and its mail are saved together.

import { commandLine, type NextStep } from "../base/next-step.ts";
import { COORDINATOR, INTERCOM, type Party } from "../ledger/messages.ts";
import type { TaskFacts } from "../ledger/task-entries.ts";
import type { Hold, HoldReason, Task } from "../ledger/tasks.ts";
import { post } from "../mail/post.ts";
import { isWorkerParty } from "../team/names.ts";
import { announce, type TeamScope } from "../team/scope.ts";

export const NO_NUDGES: Task["nudges"] = { reminded: false, afterErrors: 0 };

const DECISIONS: Readonly<Record<string, string>> = {
  "task approve": "approve",
  "task revise": "revise",
  "task retry": "retry",
  "task drop": "drop",
};

export type NewHold = Omit<Hold, "notice">;

/** Runs `work` in one transaction on the task as it is now, unless a submission or a decision has come since. */
export function unlessRevised(scope: TeamScope, task: Task, work: (current: Task) => void): void {
  withCurrent(scope, task, (current) => {
    if (current.revision === task.revision) work(current);
  });
}

/** Runs `work` in one transaction on the task as it is now. */
export function withCurrent({ ledger }: TeamScope, { id }: Task, work: (current: Task) => void): void {
  ledger.transaction(() => {
    const current = ledger.tasks.find(id);
    if (current) work(current);
  });
}

export function change(scope: TeamScope, task: Task, changes: Partial<Task>): Task {
  const { ledger } = scope;
  const told = task.hold?.notice;
  if (told && changes.hold !== undefined && changes.hold?.notice !== told) withdrawIfUnread(scope, told);
  announce(scope);
  return ledger.tasks.update(task, changes);
}

export function record(scope: TeamScope, task: Task, facts: TaskFacts, text = ""): void {
  const { ledger, runtime, team } = scope;
  ledger.taskEntries.insert({ teamId: team.id, taskId: task.id, atMs: runtime.now(), facts, text });
  announce(scope);
}

/** Holds the task and tells the coordinator. A hold that is only renewed is no news. */
export function hold(scope: TeamScope, task: Task, { next, ...given }: NewHold): Task {
  const { operation, input, needs } = next;
  const held = { ...given, next: { operation, input, ...(needs && { needs }) } };
  if (task.hold?.reason === held.reason) return change(scope, task, { hold: { ...held, notice: task.hold.notice } });
  record(scope, task, { kind: "held", reason: held.reason }, held.text);
  return change(scope, task, {
    hold: { ...held, notice: isToldAlready(scope, held) ? null : tell(scope, task, held) },
  });
}

/**
 * If a worker's report ended one of these holds, the driver would repeat a layout write that nobody has asked for
 * again, or spend tokens that nobody has granted.
 */
export function outlastsReports(held: Hold | null): boolean {
  return held?.reason === "layout_conflict" || held?.reason === "budget";
}

/** The driver keeps trying a task that is held for one of these, as only a try can tell that the cause has gone. */
export function isTriedAgain(reason: HoldReason | undefined): boolean {
  return reason === "target_broken" || reason === "checkout_busy" || reason === "machine";
}

/** Gives the task back to its author, with this message. */
export function giveToAuthor(scope: TeamScope, task: Task, sender: Party, text: string): Task {
  mailWorker(scope, task.authorId, sender, text);
  return change(scope, task, { state: "working", hold: null, nudges: NO_NUDGES });
}

/** `about` marks it as an instruction, whoever its sender is. A worker that is parked gets it when it is resumed. */
export function mailWorker(scope: TeamScope, workerId: string | null, sender: Party, text: string): void {
  if (workerId === null) return;
  // The only worker that writes through the board is a reviewer, with its findings.
  const status = isWorkerParty(sender) ? "changes_requested" : null;
  post(scope, { sender, recipient: workerId, about: workerId, kind: "message", status, text });
}

function tell(scope: TeamScope, task: Task, held: NewHold): number {
  const text = `The task ${task.name} is held (${held.reason}). ${held.text}\n${howToEnd(held.next, held.needsPerson)}`;
  const heading = { sender: INTERCOM, recipient: COORDINATOR, about: task.authorId ?? task.id };
  return post(scope, { ...heading, kind: "notice", reason: "held", text }).message.id;
}

/** A notice is stored before its reader is known, so it names both the command and the tool. */
function howToEnd(next: NextStep, needsPerson = false): string {
  const command = `\`${commandLine(next)}\``;
  if (needsPerson) return `A person must give ${command}.`;
  const decision = DECISIONS[next.operation];
  if (decision === undefined) return `Next: ${command}, in a shell.`;
  const text = next.needs ? ',"text":<text>' : "";
  const input = `{"name":${JSON.stringify(next.input.name)},"decision":"${decision}"${text}}`;
  return `Next: ${command}, or as a tool call: intercom_decide_task ${input}`;
}

/** One `trust`, or one machine's return, ends the hold on every task, so one notice is enough. */
function isToldAlready({ ledger, team }: TeamScope, { reason, cause = "" }: NewHold): boolean {
  const clause = "teamId = ? AND NOT settled AND hold ->> 'reason' = ? AND hold ->> 'notice' IS NOT NULL";
  if (reason === "machine")
    return ledger.tasks.one(`${clause} AND hold ->> 'cause' = ?`, team.id, reason, cause) !== undefined;
  return reason === "untrusted" && ledger.tasks.one(clause, team.id, reason) !== undefined;
}

export function withdrawIfUnread({ ledger }: TeamScope, id: number): void {
  const message = ledger.messages.find(id);
  if (message?.state === "queued" && !message.claim) ledger.messages.update(message, { state: "withdrawn" });
}
