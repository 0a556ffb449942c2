// A reader claims messages, hands them over, and only then marks them delivered. A claim dies with its process,
// so a crash loses nothing, and while it lives no other reader gets the same message.

import { elapsedSince } from "../base/clock.ts";
import { isCommitted, raiseEpoch } from "../handoff/epoch.ts";
import { isClaimLive, newClaim, type ProcessClaim } from "../ledger/claims.ts";
import { COORDINATOR, type Envelope, type Message, type Party, USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { checkingEachOnce } from "../process/checks.ts";
import { type ProcessIdentity, sameProcess } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { isForPersonHere } from "../team/home.ts";
import { isWorkerParty } from "../team/names.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { callOffKilledClose, wasCloseKilled } from "./closing.ts";
import { cutsOf } from "./cuts.ts";
import { framedBytes } from "./frame.ts";
import { noteTaken } from "./owed.ts";
import { viewMail } from "./view.ts";

/** The size of one batch. A message is never split, so a larger message is a batch of its own. */
const BATCH_BYTES = 16 * 1024 * 1024;
/** The most messages that one transaction reads or writes, so that a backlog never holds the write lock for long. */
const BATCH_MESSAGES = 1000;
/** What a message takes besides its text, so that a batch of many short ones is bounded too. */
const HEADING_BYTES = 128;

/**
 * How long claimed mail counts as arriving. It is longer than a model takes to write one call. Without a limit, a
 * stuck claim would end every wait at once.
 */
const ARRIVING_MS = 300_000;

export interface Selection {
  readonly only?: ((envelope: Envelope) => boolean) | undefined;
  /** Bounds the batch as a model gets it, in frames. A first message that is larger is taken alone. */
  readonly maxBytes?: number | undefined;
}

/** The queued mail that a reader may take now, oldest first. It only reads. */
export function deliverable(scope: TeamScope, recipient: Party): Envelope[] {
  return deliverableAmong(scope, recipient, scope.ledger.messages.queuedFor(scope.team.id, recipient));
}

/** Puts `claim` on a batch or, if it is null, marks the batch delivered. Either raises a worker's epoch. */
export function claimMail(
  scope: TeamScope,
  recipient: Party,
  claim: ProcessClaim | null,
  selection: Selection = {},
): Message[] {
  const { ledger, team } = scope;
  if (!ledger.messages.anyQueuedFor(team.id, recipient)) {
    // A deleted ledger would stay empty for ever.
    ledger.database.assertInPlace();
    return [];
  }
  return checkingEachOnce(() => {
    const oldest = claimFrom(scope, recipient, 0, claim, selection);
    if (oldest.length > 0) return oldest;
    // The search through the rest of a backlog holds no lock. Only the page that has a batch is read again under it.
    for (let fromId = 0; ; ) {
      const page = ledger.messages.queuedFor(team.id, recipient, fromId, BATCH_MESSAGES);
      const first = deliverableAmong(scope, recipient, page).find(selection.only ?? (() => true));
      const claimed = first ? claimFrom(scope, recipient, first.id, claim, selection) : [];
      const last = page[BATCH_MESSAGES - 1];
      if (claimed.length > 0 || last === undefined) return claimed;
      fromId = last.id + 1;
    }
  });
}

function claimFrom(
  scope: TeamScope,
  recipient: Party,
  fromId: number,
  claim: ProcessClaim | null,
  selection: Selection,
): Message[] {
  const { ledger, team } = scope;
  return ledger.transaction(() => {
    const closing = closingWorker(scope, recipient);
    if (closing) callOffKilledClose(scope, closing);
    const page = ledger.messages.queuedFor(team.id, recipient, fromId, BATCH_MESSAGES);
    const offered = notHeldBack(scope, closing, available(scope, recipient, page));
    const batch = untilUnaccounted(scope, batchOf(offered, selection));
    return claimEach(scope, recipient, fitting(scope, batch, selection), claim);
  });
}

/** A reader adds git's accounts before it claims. Mail that has come since is left, in order, for its next look. */
function untilUnaccounted({ ledger, team }: TeamScope, batch: Envelope[]): Envelope[] {
  if (!batch.some(({ kind }) => kind === "report" || kind === "notice")) return batch;
  const waiting = new Set(ledger.messages.awaitingAccount(team.id).map(({ id }) => id));
  const first = batch.findIndex(({ id }) => waiting.has(id));
  return first < 0 ? batch : batch.slice(0, first);
}

export function confirmDelivery(scope: TeamScope, ids: readonly number[]): void {
  if (ids.length === 0) return;
  const { ledger, runtime } = scope;
  inBatches(scope, ids, (id) => ledger.messages.markDelivered(id, runtime.now()));
  announce(scope);
}

/** Puts claimed messages back in the queue, in their old places. */
export function releaseMail(scope: TeamScope, recipient: Party, ids: readonly number[]): void {
  if (ids.length === 0) return;
  inBatches(scope, ids, (id) => scope.ledger.messages.setClaim(id, null));
  announce(scope, recipient);
}

/**
 * Queued mail that this agent, or a process that has since died, was handing over. Its transcript tells what arrived.
 * An answer that is reserved for the agent's own `ask` is left out: that claim has a time limit of its own.
 */
export function unconfirmed(
  { ledger, runtime, team }: TeamScope,
  recipient: Party,
  agent: ProcessIdentity,
): Envelope[] {
  const isOwn = (claim: ProcessClaim): boolean => claim.untilMs === null && sameProcess(claim.process, agent);
  const claimed = ledger.messages.claimedFor(team.id, recipient);
  return checkingEachOnce(() =>
    claimed.filter(({ claim }) => claim !== null && (isOwn(claim) || !isClaimLive(runtime, claim))),
  );
}

/**
 * Mail that the party's own agent has taken for its model, which gets it when the current tool call ends.
 * A wait inside that call must end for it.
 */
export function arriving(scope: TeamScope, party: Party): Envelope[] {
  const { ledger, runtime, team } = scope;
  const agent = party === COORDINATOR ? ledger.teams.find(team.id)?.agent : ledger.workers.find(party)?.process;
  const isArriving = ({ claim }: Envelope): boolean =>
    claim !== null && !claim.inResult && isClaimLive(runtime, claim) && elapsedSince(runtime, claim) < ARRIVING_MS;
  return agent ? checkingEachOnce(() => unconfirmed(scope, party, agent).filter(isArriving)) : [];
}

/** Takes mail for an operation's result. It counts as delivered once that result has been written out. */
export function takeMail(context: Context, recipient: Party, selection?: Selection): Message[] {
  return handOver(context, recipient, (claim) => claimMail(context, recipient, claim, selection));
}

/** Like `takeMail`, for a message that is already reserved for this process. */
export function takeReserved(context: Context, message: Message): void {
  handOver(context, message.recipient, (claim) =>
    context.ledger.transaction(() => claimEach(context, message.recipient, [message], claim)),
  );
}

function handOver(context: Context, recipient: Party, take: (claim: ProcessClaim | null) => Message[]): Message[] {
  const { afterOutput, runtime } = context;
  const messages = take(afterOutput ? newClaim(runtime) : null);
  const ids = messages.map(({ id }) => id);
  if (ids.length === 0) return messages;
  afterOutput?.push((written) => (written ? confirmDelivery(context, ids) : releaseMail(context, recipient, ids)));
  return messages;
}

function claimEach(
  scope: TeamScope,
  recipient: Party,
  chosen: readonly { id: number }[],
  claim: ProcessClaim | null,
): Message[] {
  const { ledger, runtime } = scope;
  if (chosen.length === 0) return [];
  if (claim === null) announce(scope);
  const claimed = chosen.flatMap(({ id }) => {
    if (claim) ledger.messages.setClaim(id, claim);
    else ledger.messages.markDelivered(id, runtime.now());
    return ledger.messages.find(id) ?? [];
  });
  if (isWorkerParty(recipient)) {
    raiseEpoch(scope, recipient);
    noteTaken(scope, recipient, claimed);
  }
  return claimed;
}

function batchOf(envelopes: readonly Envelope[], { only, maxBytes = BATCH_BYTES }: Selection): Envelope[] {
  let bytes = 0;
  return (only ? envelopes.filter(only) : envelopes).filter((envelope, index) => {
    bytes += envelope.bytes + HEADING_BYTES;
    return index === 0 || bytes <= maxBytes;
  });
}

/** Escapes and frames make mail larger than it is stored. A message that was cut on its way before is taken alone. */
function fitting(scope: TeamScope, batch: Envelope[], { maxBytes }: Selection): Envelope[] {
  if (maxBytes === undefined || batch.length < 2) return batch;
  const { ledger } = scope;
  let bytes = 0;
  return batch.filter(({ id }, index) => {
    const message = ledger.messages.find(id);
    bytes += message && cutsOf(ledger, id) === 0 ? framedBytes(viewMail(scope, message)) : Number.POSITIVE_INFINITY;
    return index === 0 || bytes <= maxBytes;
  });
}

function inBatches({ ledger }: TeamScope, ids: readonly number[], write: (id: number) => void): void {
  for (let start = 0; start < ids.length; start += BATCH_MESSAGES) {
    ledger.transaction(() => ids.slice(start, start + BATCH_MESSAGES).forEach(write));
  }
}

function deliverableAmong(scope: TeamScope, recipient: Party, queued: readonly Envelope[]): Envelope[] {
  return checkingEachOnce(() => {
    const free = available(scope, recipient, queued);
    return free.length > 0 ? notHeldBack(scope, closingWorker(scope, recipient), free) : free;
  });
}

/** Leaves out what another reader has claimed, and what is for the person at the team's home. */
function available(scope: TeamScope, recipient: Party, queued: readonly Envelope[]): Envelope[] {
  const { ledger, runtime, team } = scope;
  const free = queued.filter(({ claim }) => !isClaimLive(runtime, claim));
  if (recipient !== USER || !ledger.teams.find(team.id)?.home) return free;
  return free.filter(({ id }) => {
    const message = ledger.messages.find(id);
    return message && isForPersonHere(scope, message);
  });
}

function closingWorker({ ledger }: TeamScope, recipient: Party): Worker | undefined {
  return isWorkerParty(recipient) ? ledger.workers.ifClosing(recipient) : undefined;
}

function notHeldBack(scope: TeamScope, closing: Worker | undefined, free: Envelope[]): Envelope[] {
  if (closing === undefined) return free;
  if (isCommitted(scope, closing)) return [];
  // The request of a killed close must not stop the worker's task. A new close sends a new request.
  if (wasCloseKilled(scope, closing)) return free.filter(({ kind }) => kind !== "handoff_request");
  return hasHandedOff(scope, closing) ? free.filter(({ kind }) => kind === "handoff_request") : free;
}

/** Whether a running close has its handoff. Mail is then held back, because it would make that handoff stale. */
function hasHandedOff({ ledger, runtime }: TeamScope, worker: Worker): boolean {
  const { closer } = worker;
  if (closer === null || !isClaimLive(runtime, closer)) return false;
  const handoff = ledger.handoffs.latestWrittenBy(worker.id);
  return handoff !== undefined && (handoff.epoch === worker.epoch || handoff.savedMs >= closer.sinceMs);
}
