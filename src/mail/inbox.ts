import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { COORDINATOR, type Message, USER } from "../ledger/messages.ts";
import type { Context } from "../team/context.ts";
import { nameKey, requireWorker } from "../team/names.ts";
import { arriving, deliverable, takeMail } from "./mailbox.ts";
import { requireTeam } from "./recipients.ts";
import { type Mail, requireMessage, viewMail } from "./view.ts";
import { toMs, waitFor } from "./waiting.ts";

export interface Inbox {
  readonly messages: readonly Mail[];
  /** How many more are waiting, as one call returns a bounded batch. */
  readonly remaining: number;
  /** Names each machine that could not be asked for its mail. */
  readonly warnings?: readonly string[];
}

export interface InboxRequest {
  readonly wait?: boolean | undefined;
  readonly timeout?: number | undefined;
  readonly maxBytes?: number | undefined;
}

/**
 * Takes the caller's queued mail, oldest first. `noticeNews` turns core's events into mail, and is called before each
 * look. Without it, core is not contacted.
 */
export async function readInbox(
  context: Context,
  request: InboxRequest,
  noticeNews?: () => Promise<void>,
): Promise<Inbox> {
  const { timeout, wait = timeout !== undefined, maxBytes } = request;
  const { workerId } = context.caller;
  const take = (): Message[] | undefined => {
    const taken = takeMail(context, context.party, { maxBytes });
    return taken.length > 0 || (wait && arriving(context, context.party).length > 0) ? taken : undefined;
  };
  const look = noticeNews ? () => noticeNews().then(take) : take;
  if (wait) requireTeam(context);
  // The caller may become, or stop being, the coordinator during the wait.
  const parties = workerId === null ? [COORDINATOR, USER] : [workerId];
  const waiting = { parties, watchCore: noticeNews !== undefined, timeoutMs: toMs(timeout) };
  const taken = wait ? await waitFor(context, waiting, look) : ((await look()) ?? []);
  if (taken === undefined) {
    throw new IntercomError("timeout", `No mail came within ${timeout} s.`, {
      hint: hint`Wait again, or see ${step("status")}.`,
    });
  }
  return {
    messages: viewTaken(context, taken),
    remaining: taken[0] ? deliverable(context, taken[0].recipient).length : 0,
  };
}

/** Shows the messages as delivered, which they are by the time anyone reads this result. */
export function viewTaken(context: Context, taken: readonly Message[]): Mail[] {
  return taken.map((message) => viewMail(context, { ...message, state: "delivered" }));
}

export interface HistoryRequest {
  /** A party whose mail to show, or one message's id. */
  readonly with?: string | undefined;
  readonly limit?: number | undefined;
}

/** Recent mail with its state, oldest first. It delivers nothing. A worker sees only its own. */
export function readHistory(context: Context, { with: other, limit = 20 }: HistoryRequest): Mail[] {
  const { ledger, team, caller } = context;
  const mine = ({ sender, recipient }: Message): boolean =>
    caller.workerId === null || [sender, recipient].includes(caller.workerId);
  const view = (messages: Message[]): Mail[] => messages.filter(mine).map((message) => viewMail(context, message));
  if (other === undefined) return view(ledger.messages.recent(team.id, { party: caller.workerId }, limit));
  const key = nameKey(other);
  if (/^m\d+$/.test(other) && !ledger.workers.named(team.id, key)) return view([requireMessage(context, other)]);
  const party = key === COORDINATOR || key === USER ? key : requireWorker(context, other).id;
  return view(ledger.messages.recent(team.id, { party, other: caller.workerId }, limit));
}
