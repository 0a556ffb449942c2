// Mail is claimed in the agent's name when a hook hands it over, and is delivered once the transcript shows it.
import { newClaim } from "../ledger/claims.ts";
import type { Envelope } from "../ledger/messages.ts";
import { framedIds } from "../mail/frame.ts";
import { claimMail, confirmDelivery, releaseMail, unconfirmed } from "../mail/mailbox.ts";
import { mailId, viewMail } from "../mail/view.ts";
import { sameProcess } from "../process/identity.ts";
import { OUTPUT_CHARACTERS, showMail } from "../tools/output.ts";
import { hostOf } from "../worker/hosts/hosts.ts";
import { lastEntries, runStateOf } from "../worker/transcript.ts";
import type { Desk } from "./desk.ts";

/** An agent at rest takes input at once, so what hasn't arrived by then was turned away, as by another hook. */
const LOST_AFTER_MS = 10_000;
/** An agent writes its transcript without telling anyone. */
export const TRANSCRIPT_REREAD_MS = 250;

/** Claims the next batch, and returns it framed. Empty means no mail. */
export function takeBatch(desk: Desk): string {
  const hold = newClaim(desk.runtime, { process: desk.process });
  const messages = claimMail(desk, desk.party, hold, { maxBytes: OUTPUT_CHARACTERS });
  return showMail(messages.map((message) => viewMail(desk, message)));
}

/** Confirms what the transcript shows and puts back what never will arrive. Returns what is still on its way. */
export function reconcile(desk: Desk): Envelope[] {
  const { runtime, party, process, transcript } = desk;
  const claimed = unconfirmed(desk, party, process);
  if (claimed.length === 0 || transcript === null) return claimed;
  const host = hostOf(desk.agent);
  // Read first: mail that a run takes in is written before that run's end.
  const atRest = (runStateOf(host, transcript) ?? "running") !== "running";
  const oldestMs = Math.min(...claimed.map(({ claim }) => claim?.sinceMs ?? 0));
  const entries = lastEntries(transcript, (read) =>
    read.some(({ timestamp }) => Date.parse(String(timestamp)) < oldestMs),
  );
  const seen = new Set(entries.flatMap((entry) => framedIds(host.reading?.inputOf(entry) ?? "")));

  const arrived = claimed.filter(({ id }) => seen.has(mailId(id)));
  const missing = claimed.filter(({ id }) => !seen.has(mailId(id)));
  const isLost = ({ claim }: Envelope): boolean =>
    !claim || !sameProcess(claim.process, process) || (atRest && runtime.now() - claim.sinceMs > LOST_AFTER_MS);
  const lost = missing.filter(isLost);
  confirmDelivery(
    desk,
    arrived.map(({ id }) => id),
  );
  releaseMail(
    desk,
    party,
    lost.map(({ id }) => id),
  );
  return missing.filter((envelope) => !lost.includes(envelope));
}

/** Whether the transcript is worth watching closely for this message. An open dialog can hold one up for hours. */
export function isFresh({ runtime }: Desk, { claim }: Envelope): boolean {
  return runtime.now() - (claim?.sinceMs ?? 0) < LOST_AFTER_MS;
}
