// The reports that the board takes in place of the coordinator: an author's submission and a reviewer's verdict.
// They are saved on the task at once, so that they are kept while nothing is driving.

import { IntercomError } from "../base/errors.ts";
import { assertByteLimit, LIMITS } from "../base/limits.ts";
import { hint, step } from "../base/next-step.ts";
import { INTERCOM } from "../ledger/messages.ts";
import { isFinished, type Round, type Task, type VerdictStatus } from "../ledger/tasks.ts";
import type { ReportStatus, Worker } from "../ledger/workers.ts";
import { store } from "../mail/post.ts";
import { mailId } from "../mail/view.ts";
import type { TeamScope } from "../team/scope.ts";
import { change, NO_NUDGES, outlastsReports, record } from "./change.ts";

/** Returns the task that took the report. Undefined means that it is an ordinary report, and nothing was saved. */
export function reportToBoard(scope: TeamScope, worker: Worker, status: ReportStatus, text: string): Task | undefined {
  const { ledger, runtime } = scope;
  const isVerdict = status === "approved" || status === "changes_requested";
  if (!isVerdict && status !== "done" && status !== "ready_for_review") return undefined;
  if (!isVerdict && ledger.tasks.unsettledOf(worker.id) === undefined) return undefined;
  assertByteLimit("report", text, LIMITS.messageBytes);
  return ledger.durably(() => {
    const task = ledger.tasks.unsettledOf(worker.id);
    if (isVerdict && task?.reviewerId !== worker.id) throw noReviewer(status);
    if (task === undefined) return undefined;
    ledger.workers.update(worker, { report: { status, summary: text, atMs: runtime.now() } });
    const { id } = store(scope, { sender: worker.id, recipient: INTERCOM, kind: "report", status, text }).message;
    if (isVerdict) return saveVerdict(scope, task, worker, { status, message: id }, text);
    if (task.authorId === worker.id) return submit(scope, task, text);
    if (task.round && !task.round.verdict && !isFinished(task)) throw needsVerdict();
    return task;
  });
}

function submit(scope: TeamScope, task: Task, summary: string): Task {
  // It is being closed. Whatever it has changed since stays in its worktree, which is then kept.
  if (isFinished(task)) return task;
  record(scope, task, { kind: "submitted" }, summary);
  const next: Partial<Task> =
    task.target === null
      ? { state: "done" }
      : { state: "checking", submission: { head: null, tip: null, rerun: false } };
  const hold = outlastsReports(task.hold) ? task.hold : null;
  return change(scope, task, { ...next, revision: task.revision + 1, hold, nudges: NO_NUDGES });
}

function saveVerdict(
  scope: TeamScope,
  task: Task,
  reviewer: Worker,
  verdict: NonNullable<Round["verdict"]>,
  findings: string,
): Task {
  const { round } = task;
  if (round === null || round.verdict || isFinished(task)) {
    throw new IntercomError("wrong_state", `No review of ${task.name} is open, so the verdict was not taken.`, {
      hint: "Wait: if there is another commit to review, it arrives as mail.",
    });
  }
  assertHasRead(scope, round, reviewer);
  if (verdict.status === "changes_requested" && findings.trim() === "") {
    throw new IntercomError("invalid_input", "A request for changes needs the findings.", {
      hint: "Say in the summary what must change. It goes to the author.",
    });
  }
  const endsHold = task.hold?.workerId === reviewer.id && !outlastsReports(task.hold);
  return change(scope, task, { round: { ...round, verdict }, ...(endsHold && { hold: null }) });
}

/** Otherwise a repeat of its last verdict would count for a commit that it hasn't seen. */
function assertHasRead({ ledger }: TeamScope, { asked }: Round, reviewer: Worker): void {
  if (asked === null || ledger.records.latestOf(reviewer.id)?.id !== asked.run) return;
  const request = ledger.messages.find(asked.message);
  if (request?.state !== "queued" || request.claim) return;
  throw new IntercomError("wrong_state", `There is a newer commit to review, in ${mailId(asked.message)}.`, {
    hint: hint`Read it with ${step("inbox")}, and give your verdict on that commit.`,
  });
}

function noReviewer(status: VerdictStatus): IntercomError {
  return new IntercomError("not_allowed", `Only the reviewer of an open task can report ${status}.`, {
    hint: hint`If you have finished, give ${step("report", { status: "done" }, "summary")}.`,
  });
}

function needsVerdict(): IntercomError {
  return new IntercomError("invalid_input", "A review ends with a verdict.", {
    hint: hint`Give ${step("report", { status: "approved" }, "summary")} or ${step("report", { status: "changes_requested" }, "summary")}.`,
  });
}
