import type { Runtime } from "../base/runtime.ts";
import { holdConversation } from "../delivery/binding.ts";
import { findHookedInbox } from "../delivery/hooked.ts";
import { isWorkerInbox } from "../delivery/inbox.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { ancestry, commandOf } from "../process/tree.ts";
import { Client } from "../team/client.ts";
import { addAccounts } from "../worker/report-accounts.ts";
import type { HookCall } from "./event.ts";
import { respond } from "./respond.ts";
import { awaitMail } from "./waiter.ts";

/** A shell that an agent put between itself and its hook. */
const HOOK_SHELL = /^\S*sh(\.exe)? -\w*c .* hook\b/;
/** On Linux desktops it adopts orphans in place of process 1. */
const USER_INIT = /^\S*systemd --user\b/;

/** Returns what the hook should print. It needs the ledger and the process table, and core only for a permission. */
export async function handleCall(
  runtime: Runtime,
  { host, hooks, event }: HookCall,
  waiting: boolean,
): Promise<string> {
  const caller = callingAgent(runtime);
  if (caller === undefined) return "";
  const agent = host.control?.locate(runtime, caller).agent ?? caller;
  const client = new Client(runtime);
  try {
    if (waiting) return await awaitMail(client, { host, process: agent, isStarting: event.kind === "session_start" });
    holdConversation(client, agent, event.conversation, event.transcript);
    const inbox = await findHookedInbox(client, host, agent);
    if (event.permission) {
      const { answerOfPerson } = await import("./permission.ts");
      const answer = inbox && isWorkerInbox(inbox) && (await answerOfPerson(client, inbox, event.permission));
      return answer ? event.permission.format(answer) : "";
    }
    if (inbox && !isWorkerInbox(inbox)) await addAccounts(inbox);
    const reply = inbox && (await respond(inbox, event));
    return reply ? hooks.format(event, reply) : "";
  } finally {
    await client.close();
  }
}

/**
 * Undefined if the agent has ended. The process that has adopted the hook must not be taken for it, as that one
 * would count as holding the conversation until the next boot.
 */
function callingAgent(runtime: Runtime): ProcessIdentity | undefined {
  const [, parent, grandparent] = ancestry(runtime, runtime.pid);
  const runs = ({ pid }: ProcessIdentity, command: RegExp): boolean => command.test(commandOf(runtime, pid) ?? "");
  const caller = parent && runs(parent, HOOK_SHELL) ? grandparent : parent;
  return caller && caller.pid !== 1 && !runs(caller, USER_INIT) ? caller : undefined;
}
