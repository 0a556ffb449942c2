import { hasCode } from "../base/errors.ts";
import { Bell } from "../base/wait.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import { mayLive, type ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { partyTopic } from "../team/scope.ts";
import { isFresh, reconcile, TRANSCRIPT_REREAD_MS, takeBatch } from "./delivery.ts";
import { findDesk } from "./desk.ts";

/** A restarted coordinator's hooks run before its MCP server has found the team. */
const SEATING_MS = 30_000;
const SEATING_REREAD_MS = 250;

/**
 * Waits in Claude Code's background for its next mail, and returns it claimed and framed. It returns nothing when
 * another waiter is already there, when the agent has no mailbox, and when the agent has ended.
 */
export async function awaitMail(client: Client, agent: ProcessIdentity): Promise<string> {
  const lock = client.ledger.locks.tryAcquire(`waiter ${agent.pid} ${agent.start}`);
  try {
    return lock ? await watch(client, agent) : "";
  } finally {
    lock?.release();
  }
}

async function watch(client: Client, agent: ProcessIdentity): Promise<string> {
  const { runtime, link } = client;
  const seatingEnds = performance.now() + SEATING_MS;
  const bell = new Bell();
  let topic: string | undefined;
  while (mayLive(runtime, agent)) {
    try {
      const desk = await findDesk(client, "claude", agent);
      if (desk === undefined) {
        if (performance.now() > seatingEnds || !seatAwaitsAgent(client)) break;
        await bell.wait(SEATING_REREAD_MS);
        continue;
      }
      if (topic !== partyTopic(desk.team, desk.party)) {
        topic = partyTopic(desk.team, desk.party);
        await link.listen([topic], bell.ring);
      }
      const arriving = reconcile(desk).some((envelope) => isFresh(desk, envelope));
      const mail = takeBatch(desk);
      if (mail !== "") return mail;
      await bell.wait(arriving ? TRANSCRIPT_REREAD_MS : REREAD_MS);
    } catch (error) {
      // Nothing would start another waiter while the agent is idle.
      if (!hasCode(error, "busy", "fenced", "ledger_unavailable")) throw error;
      await bell.wait(REREAD_MS);
    }
  }
  return "";
}

function seatAwaitsAgent({ runtime, ledger }: Client): boolean {
  const teams = ledger.teams.coordinatedFrom(runtime.env.HC_TERMINAL_ID ?? "");
  return teams.some(({ agent }) => agent === null || !mayLive(runtime, agent));
}
