// Takes in the mail and the receipts of another machine's reading. Call it in a durable transaction.

import { LIMITS } from "../base/limits.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Message, NoticeReason, Party } from "../ledger/messages.ts";
import { COORDINATOR, INTERCOM, USER } from "../ledger/messages.ts";
import { readerOfNotice } from "../mail/post.ts";
import { reportToBoard } from "../tasks/reports.ts";
import { isWorkerParty } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { withAddressesOf } from "./failures.ts";
import { applyReceipt, endAsks, isSentIn, messageAt, numberOf, storeLetter } from "./letters.ts";
import type { Exchange, Letter, Reading } from "./protocol.ts";

interface Pull {
  readonly machine: Machine;
  /** The cursor before this reading. Another process may have saved a part of it already. */
  readonly after: number;
  readonly asked: Exchange;
  readonly reading: Reading;
}

export function pullMail(scope: TeamScope, pull: Pull): void {
  const { machine, after, asked, reading } = pull;
  const isThere = (party: Party | null): boolean =>
    scope.ledger.workers.find(party ?? "")?.remote?.machine === machine.id;
  takeReceipts(scope, pull);
  for (const { ref } of asked.receipts) {
    const message = messageAt(scope, ref);
    if (message) scope.ledger.crossings.end(machine.id, message.id);
  }
  for (const letter of reading.letters) {
    const isNew = isSentIn(reading.tag, letter.ref) && numberOf(letter.ref) > after;
    if (isNew && maySend(scope, letter, isThere)) takeLetter(scope, machine, letter, isThere(letter.recipient));
  }
  endAsks(
    scope,
    ({ sender, origin }) =>
      !!origin && isThere(sender) && numberOf(origin) <= reading.cursor && !reading.asking.includes(origin),
  );
}

/** Only the holder of the mail lock may count a message as absent: another call's push could be on its way. */
function takeReceipts(scope: TeamScope, { machine, asked, reading }: Pull): void {
  const { crossings } = scope.ledger;
  const named = new Set([...asked.ask, ...asked.unread, ...asked.unreadFrom]);
  for (const { ref, state: shown } of reading.receipts) {
    // A message that was sent there, and is there no more, has been purged.
    const state = shown === "absent" && isSentIn(reading.tag, ref) ? "withdrawn" : shown;
    const message = messageAt(scope, ref);
    const step = message && crossings.stepOf(machine.id, message.id);
    // A receipt that was not asked for by name can only tell that mail of a backlog has been taken.
    if (!message || !step || !(named.has(ref) || (step === "stored" && shown !== "absent"))) continue;
    if (state === "queued") crossings.set(machine.id, message.id, "stored");
    else if (state !== "absent") crossings.end(machine.id, applyReceipt(scope, message, state).id);
    else if (asked.asking !== null) crossings.set(machine.id, message.id, "absent");
  }
}

/** A machine speaks for its workers, and may tell them anything. It can't speak as the coordinator, or for others. */
function maySend({ ledger, team }: TeamScope, letter: Letter, isThere: (party: Party | null) => boolean): boolean {
  const { sender, recipient, about, kind, status, text } = letter;
  const isKnown = isWorkerParty(recipient)
    ? ledger.workers.find(recipient)?.teamId === team.id
    : recipient !== INTERCOM;
  if (!isKnown || sender === COORDINATOR) return false;
  if (sender === USER) return isThere(recipient);
  if (sender === INTERCOM) return isThere(recipient) || (kind === "notice" && isThere(about));
  if (!isThere(sender) || about !== null || Buffer.byteLength(text) > LIMITS.messageBytes) return false;
  if (kind === "report") return recipient === COORDINATOR && status !== "approved" && status !== "changes_requested";
  return status === null && ["message", "question", "answer"].includes(kind);
}

function takeLetter(scope: TeamScope, machine: Machine, letter: Letter, staysThere: boolean): void {
  const message = submission(scope, letter) ?? storeLetter(scope, forHome(scope, machine, letter));
  if (!staysThere) scope.ledger.crossings.set(machine.id, message.id, "pulled");
  else if (message.state === "queued") scope.ledger.crossings.set(machine.id, message.id, "stored");
}

/** The other machine has no board, so there an author's submission is a report to the coordinator. */
function submission(scope: TeamScope, { kind, sender, status, text, ref }: Letter): Message | undefined {
  const { workers, messages } = scope.ledger;
  const author = kind === "report" ? workers.find(sender) : undefined;
  if (!author || !status || !reportToBoard(scope, author, status, text)) return undefined;
  const saved = messages.one("sender = ? AND recipient = ? ORDER BY id DESC", sender, INTERCOM);
  return saved && messages.update(saved, { origin: ref });
}

function forHome(scope: TeamScope, { name }: Machine, letter: Letter): Letter {
  const { sender, recipient, about, text } = letter;
  if (sender !== INTERCOM || recipient !== COORDINATOR) return letter;
  const reason = letter.reason as NoticeReason | null;
  return { ...letter, recipient: readerOfNotice(scope, { about, reason }), text: withAddressesOf(name, text) };
}
