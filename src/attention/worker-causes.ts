// What one open worker needs.
import { digest } from "../base/ids.ts";
import { step } from "../base/next-step.ts";
import { isClaimLive } from "../ledger/claims.ts";
import type { Message } from "../ledger/messages.ts";
import { USER } from "../ledger/messages.ts";
import { isStuck } from "../mail/instruction.ts";
import { mailId } from "../mail/view.ts";
import type { TeamScope } from "../team/scope.ts";
import { openRequestOf } from "../worker/answer.ts";
import { isPausedWithMail } from "../worker/conversation.ts";
import type { Observed } from "../worker/observe.ts";
import type { Cause } from "./entry.ts";

type Found = Omit<Cause, "subject" | "worker">;

export interface WorkerFacts {
  /** Its unanswered questions to the coordinator or a person. */
  readonly questions: readonly Message[];
  /** The board deals with its errors and its end, or has held its task for them. */
  readonly isOnBoard: boolean;
  readonly hasNoTab: boolean;
}

export function causesOfWorker(scope: TeamScope, observed: Observed, facts: WorkerFacts): Cause[] {
  const { worker, record } = observed;
  const noTab: Found | false = facts.hasNoTab &&
    observed.turn !== undefined && {
      id: `${record?.id} no tab`,
      reason: "no_tab",
      text: "It is running, but has no tab.",
      sinceMs: null,
      next: step("worker resume", { names: [worker.name] }),
      waitsFor: "person",
    };
  const questions = facts.questions.filter((each) => isWaitingOn(scope, observed, each)).map(questionCause);
  const own = causeInState(scope, observed, facts.isOnBoard) ?? (questions.length === 0 && stuckCause(observed));
  return [own, ...questions, noTab].flatMap((found) =>
    found ? { ...found, subject: worker.name, worker: worker.id } : [],
  );
}

function causeInState(scope: TeamScope, observed: Observed, isOnBoard: boolean): Found | undefined {
  const { worker, record, turn, evidence } = observed;
  const { state, detail, sinceMs, exitCode } = evidence;
  const { name } = worker;
  const tab = worker.remote ? `its tab on ${worker.remote.name}` : "its tab";
  // A digest loads `node:crypto`, which a team with nothing to report should not wait for.
  const report = (): string | null | undefined => turn && digest(turn);
  if (state === "blocked") {
    const canAnswer = openRequestOf(scope, worker.id) !== undefined;
    const text = `It waits at a dialog${detail ? ` (${detail})` : ""}.${canAnswer ? "" : ` Answer it in ${tab}.`}`;
    const next = canAnswer ? step("worker answer", { name }, "answer") : step("worker read", { name });
    return { id: `${record?.id} dialog ${report()}`, reason: "dialog", text, sinceMs, next, waitsFor: "person" };
  }
  if (evidence.noAdapter || (state === "idle" && isPausedWithMail(scope, worker))) {
    const text = evidence.noAdapter
      ? "It has no adapter, and gets no mail."
      : `It was interrupted, and takes no mail until a person prompts it in ${tab}.`;
    const next = evidence.noAdapter ? step("doctor") : step("worker read", { name });
    return { id: `${record?.id} no mail`, reason: "no_mail", text, sinceMs: null, next, waitsFor: "person" };
  }
  if (isOnBoard || record?.stage !== "submitted" || isClaimLive(scope.runtime, worker.closer)) return undefined;
  if (evidence.failed) {
    const next = step("send", { to: name }, "text");
    const text = `It has stopped (${detail}).`;
    return { id: `${record.id} error ${report()}`, reason: "error", text, sinceMs, next, waitsFor: "coordinator" };
  }
  if (state !== "exited" || exitCode === 0) return undefined;
  const next = step("worker resume", { names: [name] });
  const text = `It has exited (${detail}). Resume it, or close it.`;
  return { id: `${record.id} crash`, reason: "crash", text, sinceMs, next, waitsFor: "coordinator" };
}

function stuckCause({ worker: { id, name, report }, turn, evidence }: Observed): Found | false {
  return (
    isStuck(report) &&
    turn !== undefined &&
    evidence.state !== "working" && {
      id: `${id} stuck ${report.atMs}`,
      reason: "stuck",
      text: `It has reported ${report.status}${report.summary ? `: ${report.summary}` : "."}`,
      sinceMs: report.atMs,
      next: step("send", { to: name }, "text"),
      waitsFor: "coordinator",
    }
  );
}

/** An `ask` gives up after a while. Its question counts while the worker rests, even if it is resumed meanwhile. */
function isWaitingOn({ runtime, ledger, team }: TeamScope, observed: Observed, question: Message): boolean {
  if (isClaimLive(runtime, question.awaited)) return true;
  const { worker, turn, evidence } = observed;
  const lastStepMs = Math.max(worker.tookMailMs ?? 0, worker.promptedMs ?? 0, worker.report?.atMs ?? 0);
  const isAtRest = turn !== undefined && evidence.state !== "working" && lastStepMs <= question.sentMs;
  return isAtRest && !ledger.messages.anyQueuedFor(team.id, worker.id);
}

function questionCause({ id, recipient, text, sentMs }: Message): Found {
  const message = mailId(id);
  return {
    id: `${message} question`,
    reason: "question",
    message,
    text,
    sinceMs: sentMs,
    next: step("reply", { id: message }, "text"),
    waitsFor: recipient === USER ? "person" : "coordinator",
  };
}
