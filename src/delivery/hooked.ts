// Delivery to an agent whose adapter runs outside it, in hooks and the MCP server. Those are separate processes, so
// they learn the agent's conversation from the ledger, and read that conversation to see what has arrived.
import { elapsedSince } from "../base/clock.ts";
import type { AgentHost } from "../hosts/host.ts";
import type { Agent } from "../hosts/registry.ts";
import type { ProcessClaim } from "../ledger/claims.ts";
import { COORDINATOR, type Envelope } from "../ledger/messages.ts";
import { framesIn } from "../mail/frame.ts";
import { type ProcessIdentity, sameProcess } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { bindWorker } from "./binding.ts";
import { type AgentInbox, type Receipts, settleClaims } from "./inbox.ts";
import { breakSilence, mayOwe } from "./silence.ts";

/** An idle agent takes input at once. Mail that hasn't arrived by then was refused, for example by another hook. */
const LOST_AFTER_MS = 10_000;
/** An agent writes its conversation without telling anyone, so it is read this often while mail is on its way. */
export const RECEIPT_REREAD_MS = 250;

export interface HookedInbox extends AgentInbox {
  readonly host: AgentHost<Agent>;
  /** Null until one of the agent's hooks has run. */
  readonly conversation: string | null;
  readonly transcript: string | null;
}

/** Undefined for an agent that is neither a worker nor a coordinator, such as one that either has started. */
export async function findHookedInbox(
  client: Client,
  host: AgentHost<Agent>,
  process: ProcessIdentity,
): Promise<HookedInbox | undefined> {
  const { runtime, ledger, link } = client;
  const held = ledger.conversations.heldBy(process);
  const open = { conversation: held?.id ?? null, transcript: held?.transcript ?? null };
  const asWorker = await bindWorker(client, { agent: host.name, process, ...open });
  if (asWorker) return asWorker === "nested" ? undefined : { ...asWorker, host, ...open };
  const team = ledger.teams.ledBy(process);
  return team && { runtime, ledger, link, team, party: COORDINATOR, process, host, ...open };
}

/**
 * Settles the agent's claims by what its conversation shows, and returns the mail that is still on its way. `isIdle` is
 * for an agent whose conversation doesn't show that.
 */
export function checkReceipts(inbox: HookedInbox, isIdle = false): Envelope[] {
  return settleClaims(inbox, (sinceMs) => readReceipts(inbox, sinceMs, isIdle));
}

/**
 * Acts on the end of a turn that only the conversation shows. Esc runs no hook, and the hook at a turn's end can run
 * before the conversation shows the turn's mail. Call it after `checkReceipts`.
 */
export function checkSilence(inbox: HookedInbox): void {
  const { host, party, conversation: id, transcript } = inbox;
  if (id === null || transcript === null || !mayOwe(inbox, party)) return;
  const end = host.conversation.turnEnd({ id, transcript });
  if (end) breakSilence(inbox, party, end);
}

/** Whether any of this mail is likely to arrive soon. An open dialog can hold older mail up for hours. */
export function isDueSoon({ runtime }: AgentInbox, mail: readonly Envelope[]): boolean {
  return mail.some(({ claim }) => claim !== null && elapsedSince(runtime, claim) < LOST_AFTER_MS);
}

function readReceipts(
  { runtime, host, process, conversation: id, transcript }: HookedInbox,
  sinceMs: number,
  isIdle: boolean,
): Receipts {
  const isOverdue = (claim: ProcessClaim): boolean => elapsedSince(runtime, claim) > LOST_AFTER_MS;
  if (id === null || transcript === null)
    return { ids: new Set(), saved: true, isLost: (claim) => isIdle && isOverdue(claim) };
  // The state is read first, because the mail that a run takes in is written before that run's end.
  const idle = isIdle || (host.conversation.runState({ id, transcript }) ?? "running") !== "running";
  const frames = host.conversation
    .inputsSince({ id, transcript }, sinceMs)
    .flatMap(({ text, atMs }) => framesIn(text).map((frame) => ({ ...frame, atMs })));
  return {
    ids: new Set(frames.filter(({ whole }) => whole).map((frame) => frame.id)),
    wasCut: (mail, claim) => frames.some((frame) => frame.id === mail && !frame.whole && frame.atMs >= claim.sinceMs),
    saved: true,
    isLost: (claim) => !sameProcess(claim.process, process) || (idle && isOverdue(claim)),
  };
}
