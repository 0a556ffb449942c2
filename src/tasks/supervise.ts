// Watches the worker whose turn it is, so that one that stops or dies never leaves its task waiting.
import { elapsedSince } from "../base/clock.ts";
import { type Hint, hint, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import { isAgent } from "../hosts/registry.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { addressOf, describe } from "../lifecycle/condition.ts";
import { currentReport, isStuck } from "../mail/instruction.ts";
import { mailId } from "../mail/view.ts";
import { OUTAGE_MS } from "../remote/trouble.ts";
import type { Context } from "../team/context.ts";
import { isWorkerParty } from "../team/names.ts";
import { isPausedWithMail } from "../worker/conversation.ts";
import { allIdleForMs } from "../worker/idle.ts";
import { noticeOfEnd } from "../worker/news.ts";
import { stateOf } from "../worker/state.ts";
import { change, mailWorker, type NewHold, record, unlessRevised } from "./change.ts";
import { type Part, quoted } from "./names.ts";
import { holding, type Next, type Step, WAIT } from "./step.ts";

/** An agent rests for a moment between two runs. */
const RESTED_MS = 1500;
/** How long an agent is left alone after each of its provider's errors, before it is told to go on. */
const AFTER_ERROR_MS = [5000, 30_000, 120_000];
const LINE_CHARACTERS = 300;

interface Present {
  readonly worker: Worker;
  readonly run: TerminalRun;
}

export function supervise(context: Context, task: Task, part: Part, present: Present): Next {
  const { worker, run } = present;
  const why = whyItNeedsSomeone(context, present);
  if (why) return { kind: "needs_someone", task, why };
  const idleMs = allIdleForMs(context, [worker]) ?? 0;
  if (idleMs < RESTED_MS) return WAIT;

  const report = currentReport(context, worker);
  if (isStuck(report)) {
    const answer = step("send", { to: worker.name }, "text");
    const why = hint`${worker.name} has reported ${report.status}: ${oneLine(report.summary)} Answer with ${answer}.`;
    return { kind: "needs_someone", task, why };
  }
  const { failed, detail } = stateOf(
    context.runtime,
    worker,
    run,
    context.client.watch.terminalsOf(context.team.coreId),
  );
  if (failed) {
    const restMs = AFTER_ERROR_MS[task.nudges.afterErrors];
    if (restMs !== undefined) return idleMs < restMs ? WAIT : nudgeStep(task, part, worker, "error");
    const what = `stopped on an error ${AFTER_ERROR_MS.length + 1} times: ${oneLine(detail?.replace(/^error(: )?/, "") ?? "")}`;
    return holding(task, silenceHold(task, worker, what));
  }
  if (!task.nudges.reminded) return nudgeStep(task, part, worker, "silent");
  return holding(task, silenceHold(task, worker, `has stopped without a report.${lastWordsOf(context, worker)}`));
}

export function crashHold(context: Context, { name }: Task, { worker, run }: Present): NewHold {
  if (isGivenUp({ worker, run })) {
    const text = `${worker.name} was given up, and can't be resumed until ${worker.remote?.name} has closed it. To begin afresh, drop the task and add it again.`;
    return { reason: "crashed", text, next: step("task drop", { name }), workerId: worker.id };
  }
  const end = noticeOfEnd(context, run)?.text ?? `${describe(run)} was closed.`;
  const how = isAgent(worker.agent) ? "resumes it, with its conversation" : "runs it again, with its task";
  const text = `${end}\nA retry ${how} and its files.`;
  return { reason: "crashed", text, next: step("task retry", { name }), workerId: worker.id };
}

/** A person has abandoned its run on another machine. */
export function isGivenUp({ worker: { remote }, run }: Present): boolean {
  return Boolean(remote) && run.ending === "abandoned" && remote?.seen?.state !== "closed";
}

export function fenceHold({ worker, run }: Present): NewHold {
  const text = `A command on ${describe(run)} stopped part of the way, and nothing is repeated by itself.`;
  return { reason: "fenced", text, next: step("recover", { id: run.id }), workerId: worker.id };
}

/** The coordinator has had mail of each of these. */
function whyItNeedsSomeone(context: Context, { worker, run }: Present): Hint | string | undefined {
  const { ledger, runtime, client, team } = context;
  const terminals = client.watch.terminalsOf(team.coreId);
  const trouble = worker.remote?.trouble;
  if (trouble)
    return elapsedSince(runtime, trouble) < OUTAGE_MS ? undefined : `${describe(run)} is out of reach. ${trouble.text}`;
  if (!worker.remote && !terminals?.has(addressOf(run))) return undefined;
  const { state, noAdapter } = stateOf(runtime, worker, run, terminals);
  if (state === "blocked") return `${describe(run)} is waiting for a person. Answer it in its tab.`;
  if (noAdapter) {
    return hint`${describe(run)} has no adapter, and gets no mail. See ${step("doctor")}.`;
  }
  const question = ledger.messages
    .awaitedQuestions(team.id)
    .find((each) => each.sender === worker.id && !isWorkerParty(each.recipient) && isClaimLive(runtime, each.awaited));
  if (question) {
    const answer = step("reply", { id: mailId(question.id) }, "text");
    return hint`${worker.name} asks: ${oneLine(question.text)} Answer with ${answer}.`;
  }
  const isPaused = state === "idle" && isPausedWithMail(context, worker);
  return isPaused ? `${describe(run)} was interrupted, and takes no mail until a person prompts it.` : undefined;
}

function nudgeStep(task: Task, part: Part, worker: Worker, why: "silent" | "error"): Step {
  const statuses = part === "author" ? "done" : "approved or changes_requested";
  const how = isAgent(worker.agent) ? "call intercom_report_work" : `run ${step("report", {}, "status", "summary")}`;
  const what = why === "error" ? "Your last turn ended on an error." : "You have stopped without a report.";
  const text = `${what} Go on with your task. When it is finished, ${how} with ${statuses}. If you are stuck, report blocked.`;
  const run = (context: Context): void =>
    unlessRevised(context, task, (current) => {
      if (current.round?.verdict) return;
      const { reminded, afterErrors } = current.nudges;
      const nudges = why === "error" ? { reminded, afterErrors: afterErrors + 1 } : { reminded: true, afterErrors };
      mailWorker(context, worker.id, INTERCOM, text);
      change(context, current, { nudges });
      record(context, current, { kind: "nudge", worker: worker.name, why });
    });
  return { kind: "step", name: "nudge", task, run };
}

function silenceHold({ name, authorId }: Task, { id, name: who }: Worker, what: string): NewHold {
  const next = id === authorId ? step("task revise", { name }, "text") : step("task retry", { name });
  return { reason: "silent", text: `${who} ${what}`, next, workerId: id };
}

function lastWordsOf({ ledger }: Context, { id, owed }: Worker): string {
  const clause = "id > ? AND about = ? AND reason = 'silent' ORDER BY id DESC";
  const words = ledger.messages.one(clause, owed?.after ?? ledger.messages.taskOf(id)?.id ?? 0, id)?.lastWords;
  return words ? ` Its last words:\n${quoted(words)}` : "";
}

function oneLine(text: string): string {
  return JSON.stringify(shorten(printableLine(text), LINE_CHARACTERS));
}
