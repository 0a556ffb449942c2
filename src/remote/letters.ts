// Copies messages between two ledgers. A copy remembers its origin, so no message is stored twice. Both ends use this.

import { isClaimLive, newClaim } from "../ledger/claims.ts";
import type { Message, MessageState, NoticeReason } from "../ledger/messages.ts";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import { post } from "../mail/post.ts";
import { noAnswerKey } from "../mail/unanswered.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";
import type { Letter, LetterReceipt } from "./protocol.ts";

type Sent = Pick<Message, "id" | "origin" | "sentMs">;

export function refOfMessage({ ledger, team }: TeamScope, message: Sent): string {
  return refIn(ledger.teams.tagOf(team), message);
}

export function receiptsOf(
  { ledger, team }: TeamScope,
  messages: readonly (Sent & Pick<Message, "state">)[],
): LetterReceipt[] {
  const tag = ledger.teams.tagOf(team);
  return messages.map((message) => ({ ref: refIn(tag, message), state: message.state }));
}

/** A ref names a message in every ledger. It holds the time, as a ledger that is restored from a backup gives its later ids out again. */
function refIn(tag: string, { id, origin, sentMs }: Sent): string {
  return origin ?? `${tag}:${id}:${sentMs}`;
}

export function messageAt(scope: TeamScope, ref: string): Message | undefined {
  const { ledger, team } = scope;
  const own = isSentIn(ledger.teams.tagOf(team), ref) ? ledger.messages.find(numberOf(ref)) : undefined;
  return own?.teamId === team.id && refOfMessage(scope, own) === ref ? own : ledger.messages.withOrigin(team.id, ref);
}

export function isSentIn(tag: string, ref: string): boolean {
  return ref.startsWith(`${tag}:`);
}

/** The message's id in the ledger that it was sent in. */
export function numberOf(ref: string): number {
  return Number(ref.split(":")[1]);
}

export function toLetter(scope: TeamScope, message: Message): Letter {
  const { ledger, runtime } = scope;
  const { sender, recipient, about, kind, status, reason, key, exitCode, state, awaited, lastWords, text } = message;
  const answered = message.replyTo === null ? undefined : ledger.messages.find(message.replyTo);
  const untilMs = isClaimLive(runtime, awaited) ? awaited?.untilMs : undefined;
  return {
    ...{ sender, recipient, about, kind, status, reason, key, exitCode, state, lastWords, text },
    ref: refOfMessage(scope, message),
    replyTo: answered ? refOfMessage(scope, answered) : null,
    ageMs: Math.max(0, runtime.now() - message.sentMs),
    awaitedMs: untilMs ? Math.max(0, untilMs - runtime.now()) : null,
  };
}

/** Does to the question that it answers what a reply here would. Call it in a transaction. */
export function storeLetter(scope: TeamScope, letter: Letter): Message {
  const { ledger, runtime } = scope;
  const known = messageAt(scope, letter.ref);
  if (known) return known;

  const { sender, recipient, about, kind, status, key, exitCode, lastWords, text, state, awaitedMs } = letter;
  const answered = answeredBy(scope, letter);
  const { awaited: ask = null } = answered ?? givenUpBy(scope, letter) ?? {};
  const { message, duplicate } = post(scope, {
    ...{ sender, recipient, about, kind, status, exitCode, lastWords, text },
    // A notice is looked up by its key. A sender's own key has done its job, and someone here may have used it too.
    key: kind === "notice" ? key : null,
    reason: letter.reason as NoticeReason | null,
    replyTo: answered?.id,
    claim: !ask?.isRemote && isClaimLive(runtime, ask) ? ask : null,
    awaited: awaitedMs ? { ...newClaim(runtime, { untilMs: runtime.now() + awaitedMs }), isRemote: true } : null,
  });
  if (duplicate) return message;
  if (answered && (answered.kind === "question" || answered.state === "delivered")) {
    ledger.messages.update(applyReceipt(scope, answered, "answered"), { awaited: null });
  }
  const copy = ledger.messages.update(message, {
    origin: letter.ref,
    sentMs: Math.round(runtime.now() - letter.ageMs),
  });
  return applyReceipt(scope, copy, state);
}

/** A message only moves on, so a late receipt undoes nothing. */
export function applyReceipt(scope: TeamScope, message: Message, state: MessageState): Message {
  const movesOn =
    message.state === "queued" ? state !== "queued" : message.state === "delivered" && state === "answered";
  if (!movesOn) return message;
  announce(scope, message.sender);
  const deliveredMs = state === "withdrawn" ? null : (message.deliveredMs ?? scope.runtime.now());
  return scope.ledger.messages.update(message, { state, deliveredMs, claim: null });
}

/** The questions that an `ask` is waiting on now. */
export function askedNow({ ledger, runtime, team }: TeamScope): Message[] {
  return ledger.messages.awaitedQuestions(team.id).filter(({ awaited }) => isClaimLive(runtime, awaited));
}

/** Notes that the `ask` on another machine has ended, for each of its questions that `hasEnded` accepts. */
export function endAsks(scope: TeamScope, hasEnded: (question: Message) => boolean): void {
  const { ledger, team } = scope;
  for (const question of ledger.messages.awaitedQuestions(team.id)) {
    if (question.awaited?.isRemote && hasEnded(question)) ledger.messages.update(question, { awaited: null });
  }
}

/** As here, only a message's recipient can answer it, and the answer goes to its sender. */
function answeredBy(scope: TeamScope, { replyTo, sender, recipient }: Letter): Message | undefined {
  const asked = replyTo === null ? undefined : messageAt(scope, replyTo);
  const mayAnswer = asked?.recipient === sender || (sender === USER && asked?.recipient === COORDINATOR);
  return mayAnswer && asked?.sender === recipient ? asked : undefined;
}

function givenUpBy({ ledger, team }: TeamScope, { reason, key, recipient }: Letter): Message | undefined {
  if (reason !== "no_answer") return undefined;
  return ledger.messages
    .awaitedQuestions(team.id)
    .find((asked) => asked.sender === recipient && noAnswerKey(asked) === key);
}
