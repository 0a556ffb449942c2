import { IntercomError } from "../base/errors.ts";
import { assertByteLimit, LIMITS } from "../base/limits.ts";
import { forPerson, hint, step } from "../base/next-step.ts";
import { cleanLabel } from "../base/text.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { COORDINATOR, INTERCOM, type Message, type MessageState, type Party, USER } from "../ledger/messages.ts";
import { checkingEachOnce } from "../process/checks.ts";
import type { Context } from "../team/context.ts";
import { isWorkerParty, nameOfParty, requireWorker } from "../team/names.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { type Posted, store } from "./post.ts";
import { openWorker, resolveRecipients } from "./recipients.ts";
import { mailId, requireMessage } from "./view.ts";

/** What became of a message for one recipient. `queued` means stored, not read. */
export interface Receipt {
  readonly id: string;
  readonly to: string;
  readonly state: MessageState;
  /** The key had been used before, so nothing new was stored. */
  readonly duplicate: boolean;
  /** Why it has not reached its recipient's machine yet. It stays queued here until it has. */
  readonly waiting?: string;
}

export interface Outgoing {
  readonly to: readonly string[];
  readonly text: string;
  readonly key?: string | undefined;
}

/** Stores one message for each recipient, all or none. */
export function sendMail(context: Context, { to, text, key }: Outgoing): Receipt[] {
  assertMessageText("message", text);
  const cleanKey = key === undefined ? null : cleanLabel("key", key, LIMITS.titleCharacters);
  return context.ledger.transaction(() => {
    const sender = context.party;
    const recipients = resolveRecipients(context, sender, to);
    announce(context, ...recipients);
    return recipients.map((recipient) => {
      const stored = store(context, { sender, recipient, kind: "message", text, key: cleanKey });
      if (stored.duplicate && stored.message.text !== text.toWellFormed()) throw keyReused(stored.message);
      return receiptOf(context, stored);
    });
  });
}

/** Answers a message. An `ask` that is still waiting gets the answer; otherwise it arrives as mail. */
export function replyTo(context: Context, id: string, text: string): Receipt {
  assertMessageText("reply", text);
  return checkingEachOnce(() => {
    // Checked beforehand, which spares the transaction a second run.
    isClaimLive(context.runtime, requireMessage(context, id).awaited);
    return storeReply(context, id, text);
  });
}

function storeReply(context: Context, id: string, text: string): Receipt {
  const { ledger, runtime, party } = context;
  const posted = ledger.transaction(() => {
    const question = requireMessage(context, id);
    assertMayAnswer(context, question);
    if (isWorkerParty(question.sender)) openWorker(context, requireWorker(context, question.sender));
    const reserved = question.state !== "answered" && isClaimLive(runtime, question.awaited) ? question.awaited : null;
    if (isSettledByReply(question, party)) {
      const deliveredMs = question.deliveredMs ?? runtime.now();
      ledger.messages.update(question, { state: "answered", deliveredMs, claim: null, awaited: null });
    }
    announce(context, question.sender);
    return store(context, {
      sender: party,
      recipient: question.sender,
      kind: "answer",
      text,
      replyTo: question.id,
      claim: reserved,
    });
  });
  return receiptOf(context, posted);
}

/** Takes back a message that no reader has started on. */
export function withdraw(context: Context, id: string): Receipt {
  const { ledger } = context;
  const message = ledger.transaction(() => {
    const found = requireOwnMessage(context, id);
    // Even a claim whose reader has died may have reached the recipient.
    const isTaken = found.claim !== null || mayHaveLeft(context, found);
    const state = found.state === "queued" && isTaken ? "being delivered" : found.state;
    if (state === "queued" || state === "withdrawn") return ledger.messages.update(found, { state: "withdrawn" });
    throw new IntercomError("wrong_state", `${mailId(found.id)} can't be withdrawn: it is already ${state}.`, {
      hint: "Send a correction instead.",
    });
  });
  announce(context, message.sender);
  return receiptOf(context, { message, duplicate: false });
}

export function requireOwnMessage(context: Context, id: string): Message {
  const { ledger, party } = context;
  const found = requireMessage(context, id);
  if (found.sender === party || (party === USER && found.sender === COORDINATOR)) return found;
  throw new IntercomError("not_allowed", `${mailId(found.id)} was sent by ${nameOfParty(ledger, found.sender)}.`, {
    hint: "Only its sender can withdraw a message.",
  });
}

/** Whether another machine may have a copy for its recipient. Nothing here shows when a team's home pulls one. */
function mayHaveLeft({ ledger, team }: TeamScope, { id, recipient }: Message): boolean {
  const worker = ledger.workers.find(recipient);
  if (team.counter) return worker === undefined || Boolean(worker.remote);
  return !!worker?.remote && ledger.crossings.stepOf(worker.remote.machine, id) !== undefined;
}

export function assertMessageText(what: string, text: string, limit: number = LIMITS.messageBytes): void {
  assertByteLimit(what, text, limit);
  if (text.trim() === "") {
    throw new IntercomError("invalid_input", `The ${what} is empty.`, {
      hint: hint`Give its text${forPerson(", or `-` to read it from standard input")}.`,
    });
  }
}

/**
 * Whether a reply marks the message as answered. That takes it out of the queue, so it is done for a question, or for
 * other mail that its recipient has begun to read.
 */
function isSettledByReply({ kind, state, claim, recipient }: Message, replier: Party): boolean {
  return kind === "question" || state !== "queued" || (claim !== null && recipient === replier);
}

function assertMayAnswer({ ledger, party }: Context, { id, sender, recipient, state }: Message): void {
  if (recipient !== party && !(party === USER && recipient === COORDINATOR)) {
    throw new IntercomError("not_allowed", `${mailId(id)} was sent to ${nameOfParty(ledger, recipient)}.`, {
      hint: "Only its recipient can reply to a message.",
    });
  }
  if (sender === INTERCOM || state === "withdrawn") {
    const why = state === "withdrawn" ? "was withdrawn" : "came from Intercom itself";
    throw new IntercomError("wrong_state", `${mailId(id)} ${why}, so nobody would read a reply.`, {
      hint: hint`Use ${step("send")} to reach someone, or ${step("handoff")} to answer a handoff request.`,
    });
  }
}

function receiptOf({ ledger }: TeamScope, { message, duplicate }: Posted): Receipt {
  return { id: mailId(message.id), to: nameOfParty(ledger, message.recipient), state: message.state, duplicate };
}

function keyReused({ id, key }: Message): IntercomError {
  return new IntercomError(
    "invalid_input",
    `The key "${key}" was already used for ${mailId(id)}, which has another text.`,
    {
      hint: "A key makes a repeat of the same message safe. Give a new message a new key.",
    },
  );
}
