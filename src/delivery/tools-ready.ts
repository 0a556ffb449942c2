// An agent starts its hooks and its MCP server side by side, and a run that a hook starts doesn't wait for the server.
// A worker that got its task first could neither report nor ask. So its server holds a lock once the agent has listed
// the tools, and the first mail waits for that.
import { pollUntil } from "../base/wait.ts";
import type { Lock } from "../ledger/locks.ts";
import { mayLive, type ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import type { AgentInbox } from "./inbox.ts";

/** After this the mail goes anyway. The server may have failed, or be of an older version that holds no such lock. */
const TOOLS_WAIT_MS = 20_000;
/** A look at the lock keeps its taker out for a moment. */
const TAKE_MS = 1000;

export function markToolsReady(client: Client, agent: ProcessIdentity): Promise<Lock | undefined> {
  return pollUntil(() => client.ledger.locks.tryAcquire(lockName(agent)), TAKE_MS);
}

export async function awaitTools({ runtime, ledger, process }: AgentInbox): Promise<void> {
  const isOver = (): true | undefined => {
    const look = ledger.locks.tryShare(lockName(process));
    look?.release();
    return look === undefined || !mayLive(runtime, process) || undefined;
  };
  await pollUntil(isOver, TOOLS_WAIT_MS);
}

function lockName({ pid, start }: ProcessIdentity): string {
  return `tools ${pid} ${start}`;
}
