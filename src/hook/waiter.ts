import { monotonicMs } from "../base/clock.ts";
import { hasCode } from "../base/errors.ts";
import { Wakeup } from "../base/wait.ts";
import { checkReceipts, checkSilence, findHookedInbox, isDueSoon, RECEIPT_REREAD_MS } from "../delivery/hooked.ts";
import { claimBatch, isWorkerInbox } from "../delivery/inbox.ts";
import { awaitTools } from "../delivery/tools-ready.ts";
import type { AgentHost } from "../hosts/host.ts";
import type { Agent } from "../hosts/registry.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import { mayLive, type ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { partyTopic } from "../team/scope.ts";
import { addAccounts } from "../worker/report-accounts.ts";

/** A restarted coordinator's hooks run before its MCP server has found the team. */
const TEAM_WAIT_MS = 30_000;
const TEAM_REREAD_MS = 250;

export interface WaitingAgent {
  readonly host: AgentHost<Agent>;
  readonly process: ProcessIdentity;
  /** It has just opened its conversation, so it may not have its tools yet. */
  readonly isStarting: boolean;
}

/**
 * Waits in the agent's background for its next mail, and returns it claimed and framed. It returns nothing when
 * another waiter is already there, when the agent has no mailbox, and when the agent has ended.
 */
export async function awaitMail(client: Client, agent: WaitingAgent): Promise<string> {
  const lock = client.ledger.locks.tryAcquire(`waiter ${agent.process.pid} ${agent.process.start}`);
  try {
    return lock ? await watch(client, agent) : "";
  } finally {
    lock?.release();
  }
}

async function watch(client: Client, { host, process: agent, isStarting }: WaitingAgent): Promise<string> {
  const { runtime, link } = client;
  const teamDeadline = monotonicMs() + TEAM_WAIT_MS;
  const wakeup = new Wakeup();
  let topic: string | undefined;
  while (mayLive(runtime, agent)) {
    try {
      const inbox = await findHookedInbox(client, host, agent);
      if (inbox === undefined) {
        if (monotonicMs() > teamDeadline || !teamAwaitsAgent(client)) break;
        await wakeup.wait(TEAM_REREAD_MS);
        continue;
      }
      if (topic !== partyTopic(inbox.team, inbox.party)) {
        topic = partyTopic(inbox.team, inbox.party);
        await link.listen([topic], wakeup.notify);
        if (isStarting && isWorkerInbox(inbox)) await awaitTools(inbox);
      }
      const arriving = isDueSoon(inbox, checkReceipts(inbox));
      checkSilence(inbox);
      if (!isWorkerInbox(inbox)) await addAccounts(inbox);
      const batch = claimBatch(inbox);
      if (batch) return batch.text;
      await wakeup.wait(arriving ? RECEIPT_REREAD_MS : REREAD_MS);
    } catch (error) {
      // Nothing would start another waiter while the agent is idle.
      if (!hasCode(error, "busy", "fenced", "ledger_unavailable")) throw error;
      await wakeup.wait(REREAD_MS);
    }
  }
  return "";
}

/** Whether this terminal coordinates a team that has no live agent yet. */
function teamAwaitsAgent({ runtime, ledger }: Client): boolean {
  const teams = ledger.teams.coordinatedFrom(runtime.env.HC_TERMINAL_ID ?? "");
  return teams.some(({ agent }) => agent === null || !mayLive(runtime, agent));
}
