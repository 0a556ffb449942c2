// How mail reaches an agent's model, for every host. Mail is claimed in the agent's name and handed over. It is
// confirmed once the conversation shows it, and released for another try once it is clear that it never will.
import { earliestStampSince } from "../base/clock.ts";
import { newClaim, type ProcessClaim } from "../ledger/claims.ts";
import { COORDINATOR, type Envelope, type Party } from "../ledger/messages.ts";
import { countCut } from "../mail/cuts.ts";
import { claimMail, confirmDelivery, deliverable, releaseMail, unconfirmed } from "../mail/mailbox.ts";
import { mailId, viewMail } from "../mail/view.ts";
import { identifySelf, type ProcessIdentity, sameProcess } from "../process/identity.ts";
import type { TeamScope } from "../team/scope.ts";
import { OUTPUT_CHARACTERS, showBatch } from "./show.ts";

/** An agent, with the mailbox that it is proven to read. */
export interface AgentInbox extends TeamScope {
  /** A worker's id, or `COORDINATOR`. */
  readonly party: Party;
  readonly process: ProcessIdentity;
}

export interface Batch {
  /** The mail, framed for a model. */
  readonly text: string;
  readonly ids: readonly string[];
}

/** What the agent's conversation shows of the mail that was handed over. */
export interface Receipts {
  /** The ids of the mail that it holds whole. */
  readonly ids: ReadonlySet<unknown>;
  /** False while the conversation is only in the agent's memory, where a crash would lose it. */
  readonly saved: boolean;
  /** Whether mail that is missing from it can no longer arrive. */
  isLost(claim: ProcessClaim): boolean;
  /** Whether it holds this message with a part missing, as handed over under this claim. */
  wasCut?(id: string, claim: ProcessClaim): boolean;
}

export function isWorkerInbox({ party }: AgentInbox): boolean {
  return party !== COORDINATOR;
}

/** The id of the newest message that could be claimed now. */
export function newestMail(inbox: AgentInbox): number | undefined {
  return deliverable(inbox, inbox.party).at(-1)?.id;
}

/** Claims as much mail as one delivery may hold, within the route's own limit. Undefined means that there is none. */
export function claimBatch(inbox: AgentInbox, routeBytes = Number.POSITIVE_INFINITY): Batch | undefined {
  const claim = newClaim(inbox.runtime, { process: inbox.process });
  const claimed = claimMail(inbox, inbox.party, claim, { maxBytes: Math.min(OUTPUT_CHARACTERS, routeBytes) });
  const mail = claimed.map((message) => viewMail(inbox, message));
  return mail.length > 0
    ? { text: showBatch(inbox.ledger, mail, routeBytes), ids: mail.map(({ id }) => id) }
    : undefined;
}

/**
 * Puts mail that this process has returned from a tool in the agent's name, to be settled like any other.
 * False means that none of it was taken from this inbox.
 */
export function passToAgent(inbox: AgentInbox, ids: readonly string[]): boolean {
  const { ledger, runtime, team, party, process } = inbox;
  const self = identifySelf(runtime);
  const taken = ledger.messages.claimedFor(team.id, party).filter(({ id }) => ids.includes(mailId(id)));
  return ledger.transaction(() => {
    let passed = false;
    for (const { id } of taken) {
      const claim = ledger.messages.find(id)?.claim;
      if (!claim || !sameProcess(claim.process, self)) continue;
      ledger.messages.setClaim(id, { ...claim, process, inResult: true });
      passed = true;
    }
    return passed;
  });
}

/**
 * Confirms the claimed mail that has arrived, releases what is lost, and returns what stays claimed. That includes the
 * claims of an earlier agent that was killed. `read` is called only if there is a claim, with the time of the oldest.
 */
export function settleClaims(inbox: AgentInbox, read: (sinceMs: number) => Receipts): Envelope[] {
  const claimed = unconfirmed(inbox, inbox.party, inbox.process);
  if (claimed.length === 0) return [];
  const receipts = read(
    Math.min(...claimed.map(({ claim }) => (claim ? earliestStampSince(inbox.runtime, claim) : 0))),
  );
  const hasArrived = ({ id }: Envelope): boolean => receipts.ids.has(mailId(id));
  const confirmed = receipts.saved ? claimed.filter(hasArrived) : [];
  const missing = claimed.filter((mail) => !hasArrived(mail));
  const cut = missing.filter(({ id, claim }) => claim !== null && receipts.wasCut?.(mailId(id), claim));
  const lost = missing.filter((mail) => mail.claim === null || cut.includes(mail) || receipts.isLost(mail.claim));
  for (const mail of cut) countCut(inbox.ledger, mail);
  confirmDelivery(inbox, idsOf(confirmed));
  releaseMail(inbox, inbox.party, idsOf(lost));
  return claimed.filter((mail) => !confirmed.includes(mail) && !lost.includes(mail));
}

function idsOf(mail: readonly Envelope[]): number[] {
  return mail.map(({ id }) => id);
}
