// What becomes of a task whose commit can't be merged as it is.
import { step } from "../base/next-step.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { Task } from "../ledger/tasks.ts";
import { waitFor } from "../mail/waiting.ts";
import { checkMail, conflictMail, markersMail } from "../merge/author-mail.ts";
import { beginConflictMerge } from "../merge/conflict.ts";
import { listPaths } from "../merge/paths.ts";
import type { WorkRequest } from "../merge/request.ts";
import type { Accepted, CheckFailed, Conflict, Refused } from "../merge/work.ts";
import { type WorkSettings, workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { stateOf } from "../worker/state.ts";
import { change, hold, mailWorker, type NewHold, record, unlessRevised } from "./change.ts";
import { untrustedHold } from "./gates.ts";
import { returnToAuthor } from "./returns.ts";

/** The most paths that one entry of a task's record lists. */
export const MOST_FILES = 1000;
/** An agent reports in the middle of its turn, so a conflict is often found before that turn has ended. */
const TURN_END_MS = 60_000;

export async function actOnRefusal(
  context: Context,
  task: Task,
  request: WorkRequest,
  refused: Refused,
): Promise<void> {
  const { name } = task;
  const holdIt = (held: NewHold | undefined): void =>
    unlessRevised(context, task, (current) => held && hold(context, current, held));
  switch (refused.kind) {
    case "conflict":
      return returnConflict(context, task, request, refused);
    case "check_failed":
      if (request.worker.remote)
        await (await import("../merge/remote-work.ts")).offerTarget(context, request.worker, [refused.tip]);
      return unlessRevised(context, task, (current) => returnFailure(context, current, request, refused));
    case "untrusted":
      return holdIt(untrustedHold(workSettings(context)));
    case "busy": {
      const files = refused.files.length > 0 ? ` The files: ${listPaths(refused.files)}.` : "";
      const text = `${refused.reason}${files} ${refused.advice} It is then merged by itself.`;
      return holdIt({ reason: "checkout_busy", text, next: step("task retry", { name }) });
    }
    case "nothing_to_merge": {
      const text = `Its author has reported it finished, but has no change that ${request.target} lacks.`;
      return holdIt({ reason: "no_changes", text, next: step("task revise", { name }, "text") });
    }
  }
}

/** While this stays the same, checking again would give the same result. */
export function causeOfBrokenTarget(tip: string, { setup, check, wrapper }: WorkSettings): string {
  return JSON.stringify([tip, setup, check, wrapper]);
}

/** A result that was kept from an earlier run is recorded once. */
export function recordCheck(scope: TeamScope, task: Task, head: string, outcome: Accepted | CheckFailed): void {
  const { tip, tree } = outcome;
  const passed = "files" in outcome;
  const ran = passed ? outcome.check : outcome.record;
  const run = ran && { line: ran.line, exitCode: ran.exitCode, log: ran.log };
  const last = scope.ledger.taskEntries.latest(task.id, "check")?.facts;
  if (last?.head === head && last.tree === tree && last.run?.log === run?.log) return;
  const more = passed
    ? { files: outcome.files.slice(0, MOST_FILES) }
    : outcome.targetBroken && { targetBroken: outcome.targetBroken };
  record(scope, task, { kind: "check", head, tip, tree, passed, run, ...more });
}

function returnFailure(
  context: Context,
  task: Task,
  { worker, head, target }: WorkRequest,
  failure: CheckFailed,
): void {
  const wasBroken = context.ledger.taskEntries.latest(task.id, "check")?.facts.targetBroken;
  recordCheck(context, task, head, failure);
  const mail = checkMail(worker, target, failure);
  // A broken target counts as no return, so nothing would stop an author that answered each mail with a submission.
  if (failure.targetBroken && !wasBroken) mailWorker(context, task.authorId, INTERCOM, mail);
  if (failure.targetBroken) holdForTarget(context, task, target, failure);
  else returnToAuthor(context, change(context, task, { hold: null }), "check", INTERCOM, mail);
}

function holdForTarget(context: Context, task: Task, target: string, failure: CheckFailed): void {
  const { line, ending, log } = failure.targetRecord;
  const text = `${target} fails without this work too: \`${line}\` ${ending}. That log is ${log}\nThe task goes on by itself once ${target} is mended.`;
  const cause = causeOfBrokenTarget(failure.tip, workSettings(context));
  hold(context, task, { reason: "target_broken", text, next: step("task retry", { name: task.name }), cause });
}

async function returnConflict(context: Context, task: Task, request: WorkRequest, conflict: Conflict): Promise<void> {
  const { worker, target } = request;
  const { tip, paths, markers } = conflict;
  if (!markers) await endOfTurn(context, worker.id);
  const mail = markers
    ? markersMail(target, paths)
    : conflictMail(target, conflict, await beginConflictMerge(context, worker, tip));
  unlessRevised(context, task, (current) => {
    record(context, current, { kind: "conflict", paths: paths.slice(0, MOST_FILES) });
    returnToAuthor(context, change(context, current, { hold: null }), "conflict", INTERCOM, mail);
  });
}

async function endOfTurn(context: Context, workerId: string): Promise<void> {
  const { ledger, runtime, client, team } = context;
  await waitFor(context, { parties: [workerId], watchCore: true, timeoutMs: TURN_END_MS }, () => {
    const worker = ledger.workers.find(workerId);
    const run = openRecordOf(context, workerId);
    if (!worker || !run) return true;
    const { state } = stateOf(runtime, worker, run, client.watch.terminalsOf(team.coreId));
    const isWorking = state === "working" || (state === "idle" && worker.activity === "working");
    return isWorking ? undefined : true;
  });
}
