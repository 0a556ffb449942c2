import { bindAgent, mayHost } from "../delivery/presence.ts";
import { COORDINATOR, type Party } from "../ledger/messages.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { findOwnRun } from "../team/own-run.ts";
import type { TeamScope } from "../team/scope.ts";
import { canonicalPath } from "../worker/transcript.ts";
import type { HookAgent } from "./event.ts";

/** An agent, with the mailbox that it is proven to read. */
export interface Desk extends TeamScope {
  readonly agent: HookAgent;
  readonly process: ProcessIdentity;
  readonly party: Party;
  /** Null until one of its hooks has run. */
  readonly conversation: string | null;
  readonly transcript: string | null;
}

/** Undefined for an agent that is neither a worker nor a seated coordinator, such as one nested in either. */
export async function findDesk(client: Client, agent: HookAgent, process: ProcessIdentity): Promise<Desk | undefined> {
  const { runtime, ledger, link } = client;
  const record = await findOwnRun(runtime, ledger);
  const team = record ? ledger.teams.find(record.teamId) : ledger.teams.ledBy(process);
  if (team === undefined) return undefined;
  const held = ledger.conversations.heldBy(process);
  const presence = { agent, process, conversation: held?.id ?? null, transcript: held?.transcript ?? null };
  const desk = { runtime, ledger, link, team, ...presence, party: record?.workerId ?? COORDINATOR };
  return record === undefined || hostsWorker(desk) ? desk : undefined;
}

/** Notes which conversation the agent has open, for all of Intercom's processes. It changes with `/clear`. */
export function holdConversation(client: Client, process: ProcessIdentity, id: string, path: string | null): void {
  const { runtime, ledger } = client;
  const transcript = path && canonicalPath(path);
  const held = ledger.conversations.heldBy(process);
  if (held?.id !== id || held.transcript !== transcript) ledger.conversations.hold(runtime, id, process, transcript);
}

/** Binds only when there is something new, as binding signals the very listeners that then call this. */
function hostsWorker(desk: Desk): boolean {
  const worker = desk.ledger.workers.find(desk.party);
  if (worker === undefined || !mayHost(desk, worker)) return false;
  const known =
    desk.conversation === null ||
    (worker.conversation === desk.conversation && (desk.transcript ?? worker.transcript) === worker.transcript);
  return (worker.process !== null && known) || bindAgent(desk, desk.party, desk);
}
