// Nobody reads what a worker says in prose. So when its turn ends while someone still waits for its word, Intercom
// speaks for it. Everything is decided from the ledger in one transaction, so any number of processes may ask.
// The coordinator is left alone: its prose has a reader, to whom it is usually putting a worker's question.

import { printable } from "../base/text.ts";
import type { TurnEnd } from "../hosts/conversation.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { INTERCOM, type Message, type Party } from "../ledger/messages.ts";
import { arriving } from "../mail/mailbox.ts";
import { unreported } from "../mail/owed.ts";
import { notifyCoordinator, post } from "../mail/post.ts";
import { noAnswerKey, noAnswerTo, reminderKey, reminderOf } from "../mail/unanswered.ts";
import { idForSender, mailId } from "../mail/view.ts";
import { isWorkerParty, nameOfParty, openRecordOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

const LAST_WORDS_CHARACTERS = 4000;

const HOW_IT_ENDED: Record<TurnEnd["outcome"], string> = {
  completed: "ended its turn",
  interrupted: "was interrupted",
  failed: "stopped on an error",
};

/** Acts on what a worker has left unsaid at the end of a turn. */
export function breakSilence(scope: TeamScope, party: Party, end: TurnEnd): void {
  const { ledger, runtime } = scope;
  if (!mayOwe(scope, party)) return;
  const bounded = { ...end, lastWords: endOf(end.lastWords.trim()) };
  ledger.transaction(() => {
    // A close reports for itself, and mail that is on its way brings another turn. What is owed stays owed.
    if (isClaimLive(runtime, ledger.workers.find(party)?.closer ?? null) || arriving(scope, party).length > 0) return;
    tellOfInstruction(scope, party, bounded);
    for (const question of openQuestions(scope, party)) pursue(scope, question, bounded);
  });
}

/** False if the end of the party's turn would certainly be no news. It only reads. */
export function mayOwe(scope: TeamScope, party: Party): boolean {
  const worker = scope.ledger.workers.find(party);
  return worker !== undefined && (Boolean(worker.owed) || openQuestions(scope, party).length > 0);
}

function tellOfInstruction(scope: TeamScope, party: Party, end: TurnEnd): void {
  const { workers } = scope.ledger;
  const worker = workers.find(party);
  // An agent shows core its failure, which is news by itself. The report is still owed when the agent goes on.
  if (!worker?.owed || end.outcome === "failed") return;
  const instruction = unreported(scope, worker);
  if (instruction?.state === "queued") return;
  workers.update(worker, { owed: null });
  if (instruction === undefined) return;
  if (end.outcome === "interrupted") scope.ledger.tasks.spareReminder(party);
  const what = `${worker.name} ${HOW_IT_ENDED[end.outcome]} with no report on ${idForSender(instruction)}, and is idle.`;
  const { lastWords } = end;
  notifyCoordinator(scope, { about: party, reason: "silent", text: `${what}${quoted(lastWords)}`, lastWords });
}

/** The questions that the party has read, and whose askers are still there and have not been told to expect nothing. */
function openQuestions(scope: TeamScope, party: Party): Message[] {
  return scope.ledger.messages
    .readQuestions(scope.team.id, party)
    .filter(({ sender }) => !isWorkerParty(sender) || openRecordOf(scope, sender))
    .filter((question) => noAnswerTo(scope, question) === undefined);
}

function pursue(scope: TeamScope, question: Message, end: TurnEnd): void {
  const reminder = reminderOf(scope, question);
  // A reminder would start an agent that someone has just stopped.
  if (reminder === undefined && end.outcome !== "interrupted") remind(scope, question, end);
  else if (reminder?.state !== "queued")
    giveUp(scope, question, { ...end, lastWords: end.lastWords || (reminder?.lastWords ?? "") });
}

function remind(scope: TeamScope, question: Message, { lastWords }: TurnEnd): void {
  const { recipient } = question;
  const [id, asker] = [mailId(question.id), nameOfParty(scope.ledger, question.sender)];
  const text = `You have not answered ${id}, a question from ${asker}, who can't see what you write here. Call intercom_reply with id ${id}.`;
  const heading = { sender: INTERCOM, recipient, about: recipient, key: reminderKey(question) };
  post(scope, { ...heading, kind: "notice", reason: "reminder", text, lastWords });
}

/** Like an answer, the notice is reserved for an `ask` that still waits. Otherwise it arrives as mail. */
function giveUp(scope: TeamScope, question: Message, { outcome, lastWords }: TurnEnd): void {
  const { sender: asker, recipient: asked, awaited } = question;
  const what = `${nameOfParty(scope.ledger, asked)} ${HOW_IT_ENDED[outcome]} without answering ${idForSender(question)}.`;
  const heading = { sender: INTERCOM, recipient: asker, about: asked, key: noAnswerKey(question) };
  const claim = isClaimLive(scope.runtime, awaited) ? awaited : null;
  post(scope, {
    ...heading,
    kind: "notice",
    reason: "no_answer",
    text: `${what}${quoted(lastWords)}`,
    lastWords,
    claim,
  });
}

/** Every line is marked, so that none of the agent's text can pass for Intercom's. */
function quoted(lastWords: string): string {
  if (lastWords === "") return " It said nothing.";
  return ` Its own last words:\n> ${printable(lastWords).replaceAll("\n", "\n> ")}`;
}

/** A long reply has its conclusion at the end. */
function endOf(text: string): string {
  return (text.length > LAST_WORDS_CHARACTERS ? `…${text.slice(1 - LAST_WORDS_CHARACTERS)}` : text).toWellFormed();
}
