import { shorten } from "../base/text.ts";
import type { LogEvent } from "../ledger/events.ts";
import type { Message } from "../ledger/messages.ts";
import { viewMail } from "../mail/view.ts";
import { waitFor } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";

export interface LogEntry {
  readonly at: string;
  readonly actor: string;
  readonly action: string;
  readonly subject: string | null;
  /** `ok`, or the code of the refusal or failure. */
  readonly outcome: string;
  /** The flags that waived a check. */
  readonly overrides: readonly string[];
  readonly detail: string | null;
}

const VERBS: Readonly<Record<Message["kind"], string>> = {
  task: "give task",
  message: "send",
  question: "ask",
  answer: "reply",
  report: "report",
  notice: "notify",
  handoff_request: "request handoff",
  handoff: "return handoff",
};

/** The team's last actions and messages, oldest first. */
export function readLog(scope: TeamScope, limit: number): LogEntry[] {
  const { ledger, team } = scope;
  return merge(scope, ledger.events.after(team.id, 0, limit), ledger.messages.recentStarts(team.id, {}, limit)).slice(
    -limit,
  );
}

/** Gives the last entries, then each new one, until the operation is cancelled. */
export async function followLog(
  context: Context,
  limit: number,
  show: (entries: LogEntry[]) => Promise<void>,
): Promise<void> {
  const { ledger, team } = context;
  let eventId = 0;
  let messageId: number | undefined;
  await waitFor(context, { parties: "everyone", timeoutMs: undefined }, async () => {
    const first = messageId === undefined;
    const lastId = ledger.messages.lastId();
    const events = ledger.events.after(team.id, eventId, first ? limit : Number.MAX_SAFE_INTEGER);
    const messages =
      messageId === undefined
        ? ledger.messages.recentStarts(team.id, {}, limit)
        : ledger.messages.after(team.id, messageId);
    eventId = events.at(-1)?.id ?? eventId;
    messageId = Math.max(lastId, messages.at(-1)?.id ?? 0);
    const entries = merge(context, events, messages);
    if (entries.length > 0) await show(first ? entries.slice(-limit) : entries);
    return undefined;
  });
}

function merge(scope: TeamScope, events: readonly LogEvent[], messages: readonly Message[]): LogEntry[] {
  const entries = [...messages.map((message) => entryOfMessage(scope, message)), ...events.map(entryOfEvent)];
  return entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

function entryOfEvent({ atMs, actor, action, subject, outcome, overrides, detail }: LogEvent): LogEntry {
  return { at: new Date(atMs).toISOString(), actor, action, subject, outcome, overrides, detail };
}

function entryOfMessage(scope: TeamScope, message: Message): LogEntry {
  const { id, from, to, kind, status, sentAt, text } = viewMail(scope, message);
  const detail = `${id}${status ? ` ${status}` : ""}: ${shorten(text, 80)}`;
  return { at: sentAt, actor: from, action: VERBS[kind], subject: to, outcome: "ok", overrides: [], detail };
}
