import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import { isClaimLive, newClaim } from "../ledger/claims.ts";
import { COORDINATOR, type Message, type Party } from "../ledger/messages.ts";
import { conditionOf } from "../lifecycle/condition.ts";
import { checkingEachOnce } from "../process/checks.ts";
import { mayLive } from "../process/identity.ts";
import { adapterGap } from "../team/adapter.ts";
import type { Context } from "../team/context.ts";
import { isWorkerParty, nameOfParty, openRecordOf, workerOf } from "../team/names.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { isLiveAs } from "../team/terminals.ts";
import { confirmDelivery, deliverable, releaseMail, takeReserved } from "./mailbox.ts";
import { store } from "./post.ts";
import { assertInReach, resolveRecipient } from "./recipients.ts";
import { assertMessageText } from "./send.ts";
import { noAnswerTo } from "./unanswered.ts";
import { type Mail, mailId, viewMail } from "./view.ts";
import { waitFor } from "./waiting.ts";

const DEFAULT_TIMEOUT_S = 600;
/** The reservation outlasts the wait, so that an answer at the last moment goes to one reader only. */
const RESERVATION_MARGIN_MS = 5000;
/** An answer that comes within this time is spared the connection to core that shows whether its recipient has gone. */
const PROMPT_MS = 50;

export interface Question {
  readonly to: string;
  readonly text: string;
  readonly timeout?: number | undefined;
}

export interface Answered {
  readonly question: string;
  readonly answer: Mail;
}

/** Sends a question and waits for its answer. However the wait ends, the question stays, and a later answer is mail. */
export async function ask(context: Context, { to, text, timeout = DEFAULT_TIMEOUT_S }: Question): Promise<Answered> {
  const question = storeQuestion(context, to, text, timeout * 1000);
  try {
    const answer = await awaitAnswer(context, question, timeout * 1000);
    if (answer === undefined) throw unanswered(context, question, "timeout", `has not answered within ${timeout} s`);
    takeReserved(context, answer);
    return { question: mailId(question.id), answer: viewMail(context, { ...answer, state: "delivered" }) };
  } catch (error) {
    stopAwaiting(context, question);
    throw error;
  }
}

function storeQuestion(context: Context, to: string, text: string, timeoutMs: number): Message {
  assertMessageText("question", text);
  const { ledger, runtime, party: sender } = context;
  const awaited = newClaim(runtime, { untilMs: runtime.now() + timeoutMs + RESERVATION_MARGIN_MS });
  return ledger.transaction(() => {
    const recipient = resolveRecipient(context, to);
    assertInReach(context, sender, recipient);
    assertNoDeadlock(context, sender, recipient);
    announce(context, recipient);
    return store(context, { sender, recipient, kind: "question", text, awaited }).message;
  });
}

/** Refuses if the recipient is waiting, directly or through others, for an answer from the asker. */
function assertNoDeadlock(scope: TeamScope, asker: Party, recipient: Party): void {
  if (asker === recipient) {
    throw new IntercomError("deadlock", "That question would be to yourself.", { hint: "Ask someone else." });
  }
  const blocking = questionBack(scope, asker, recipient);
  if (blocking === undefined) return;
  const id = mailId(blocking.id);
  throw new IntercomError("deadlock", `Not asked, as it would deadlock: ${whoWaits(scope, recipient, blocking)}`, {
    hint: hint`Answer first, with ${step("reply", { id }, "text")}, then ask.`,
    details: { question: id },
  });
}

/** Questions from two machines can cross. Both ends then see that, and the asker whose id sorts first gives way. */
function crossingQuestion(scope: TeamScope, { sender, recipient }: Message): Message | undefined {
  const { ledger, team } = scope;
  const spansMachines = Boolean(team.counter) || ledger.machines.any(team.id);
  return spansMachines && sender < recipient ? questionBack(scope, sender, recipient) : undefined;
}

function crossed(scope: TeamScope, { id: own, recipient }: Message, blocking: Message): IntercomError {
  const id = mailId(blocking.id);
  const message = `The wait for an answer to ${mailId(own)} would deadlock: ${whoWaits(scope, recipient, blocking)}`;
  return new IntercomError("deadlock", message, {
    hint: hint`Answer with ${step("reply", { id }, "text")}. Your own question stays, and its answer arrives as mail.`,
    details: { question: id },
  });
}

function questionBack(scope: TeamScope, asker: Party, recipient: Party): Message | undefined {
  return questionsHoldingUp(scope, [recipient]).find((question) => question.recipient === asker);
}

/** The questions that these parties wait on, directly or through those whom they have asked. */
export function questionsHoldingUp({ ledger, runtime, team }: TeamScope, parties: readonly Party[]): Message[] {
  const waiting = checkingEachOnce(() =>
    ledger.messages.awaitedQuestions(team.id).filter(({ awaited }) => isClaimLive(runtime, awaited)),
  );
  const reached = new Set(parties);
  const found: Message[] = [];
  for (const party of reached) {
    for (const question of waiting.filter(({ sender }) => sender === party)) {
      found.push(question);
      reached.add(question.recipient);
    }
  }
  return found;
}

async function awaitAnswer(context: Context, question: Message, timeoutMs: number): Promise<Message | undefined> {
  const { id, sender, recipient } = question;
  const briefly = { parties: [sender], timeoutMs: Math.min(timeoutMs, PROMPT_MS) };
  const prompt = await waitFor(context, briefly, () => context.ledger.messages.answerTo(id));
  const waiting = { parties: [sender, recipient], watchCore: true, timeoutMs: timeoutMs - briefly.timeoutMs };
  return prompt ?? waitFor(context, waiting, () => answerOrEnd(context, question));
}

function answerOrEnd(context: Context, question: Message): Message | undefined {
  const { messages } = context.ledger;
  // Read before the answer, so that one given just before an exit, or before a question back, is never missed.
  const gone = whyGone(context, question.recipient);
  const blocking = crossingQuestion(context, question);
  const answer = messages.answerTo(question.id);
  if (answer) return answer;
  const notice = noAnswerTo(context, question);
  if (notice) {
    confirmDelivery(context, [notice.id]);
    throw noAnswer(question, notice);
  }
  if (gone) throw unanswered(context, question, "recipient_gone", gone);
  if (deliverable(context, question.sender).some(({ kind }) => kind === "handoff_request")) {
    throw unanswered(context, question, "cancelled", "has not answered, and a request for your handoff is waiting");
  }
  if (messages.find(question.id)?.state === "withdrawn") {
    throw new IntercomError("cancelled", `${mailId(question.id)} was withdrawn.`, {
      hint: "Ask again if you need to.",
    });
  }
  if (blocking) throw crossed(context, question, blocking);
  return undefined;
}

function whyGone(context: Context, party: Party): string | undefined {
  const { ledger, runtime, team, client } = context;
  const terminals = client.watch.terminalsOf(team.coreId);
  if (party === COORDINATOR) {
    const coordinator = ledger.teams.find(team.id)?.seat;
    return coordinator && terminals && !isLiveAs(coordinator, terminals.get(coordinator.address))
      ? "has exited"
      : undefined;
  }
  if (!isWorkerParty(party)) return undefined;
  const record = openRecordOf(context, party);
  if (record === undefined) return "was closed";
  if (record.remote) return record.programEnd ? "has exited" : undefined;
  const terminal = record.terminal ? terminals?.get(record.terminal.address) : undefined;
  const { kind } = conditionOf(record, terminal);
  const ended = kind === "finished" || kind === "replaced" || (record.process && !mayLive(runtime, record.process));
  if (ended) return "has exited";
  const gap = terminal && adapterGap(runtime, workerOf(context, record), record, terminal);
  return gap === "missing" ? "has no adapter, so it gets no mail" : undefined;
}

function stopAwaiting(scope: TeamScope, question: Message): void {
  scope.ledger.messages.update(question, { awaited: null });
  const late = [scope.ledger.messages.answerTo(question.id), noAnswerTo(scope, question)];
  releaseMail(
    scope,
    question.sender,
    late.flatMap((message) => (message?.state === "queued" ? message.id : [])),
  );
}

function unanswered(
  { ledger }: TeamScope,
  question: Message,
  code: "timeout" | "recipient_gone" | "cancelled",
  why: string,
): IntercomError {
  const id = mailId(question.id);
  const state = ledger.messages.find(question.id)?.state;
  return new IntercomError(
    code,
    `${nameOfParty(ledger, question.recipient)} ${why}. The question, ${id}, is ${state}.`,
    {
      hint: "If an answer comes later, it arrives as mail.",
      details: { question: id },
    },
  );
}

function noAnswer(question: Message, { text, lastWords }: Message): IntercomError {
  return new IntercomError("no_answer", text, {
    hint: "The question stays. If an answer comes later, it arrives as mail.",
    details: { question: mailId(question.id), lastWords },
  });
}

function whoWaits({ ledger }: TeamScope, recipient: Party, blocking: Message): string {
  const asker = nameOfParty(ledger, blocking.sender);
  const who = blocking.sender === recipient ? asker : `${nameOfParty(ledger, recipient)} waits on ${asker}, which`;
  return `${who} is waiting for your answer to ${mailId(blocking.id)}: ${printableLine(shorten(blocking.text, 500))}`;
}
