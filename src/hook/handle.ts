import type { Runtime } from "../base/runtime.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { ancestry, commandOf } from "../process/tree.ts";
import { Client } from "../team/client.ts";
import { findDesk, holdConversation } from "./desk.ts";
import type { HookEvent } from "./event.ts";
import { respond } from "./respond.ts";
import { awaitMail } from "./waiter.ts";

/** A shell that an agent put between itself and its hook. */
const HOOK_SHELL = /^\S*sh(\.exe)? -\w*c .* hook\b/;
/** On Linux desktops it adopts orphans in place of process 1. */
const USER_INIT = /^\S*systemd --user\b/;

/** Returns what the hook should print. It needs the ledger and the process table, and never core. */
export async function handleEvent(runtime: Runtime, event: HookEvent, waiting: boolean): Promise<string> {
  const agent = callingAgent(runtime);
  if (agent === undefined) return "";
  const client = new Client(runtime);
  try {
    if (waiting) return await awaitMail(client, agent);
    holdConversation(client, agent, event.conversation, event.transcript);
    const desk = await findDesk(client, event.agent, agent);
    const response = desk && (await respond(desk, event));
    return response ? JSON.stringify(response) : "";
  } finally {
    await client.close();
  }
}

/** Undefined once the agent has ended: whatever adopted the hook would hold its conversation until the next boot. */
function callingAgent(runtime: Runtime): ProcessIdentity | undefined {
  const [, parent, grandparent] = ancestry(runtime, runtime.pid);
  const runs = ({ pid }: ProcessIdentity, command: RegExp): boolean => command.test(commandOf(runtime, pid) ?? "");
  const caller = parent && runs(parent, HOOK_SHELL) ? grandparent : parent;
  return caller && caller.pid !== 1 && !runs(caller, USER_INIT) ? caller : undefined;
}
