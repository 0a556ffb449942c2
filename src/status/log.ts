import { shorten } from "../base/text.ts";
import { parseSince } from "../base/time.ts";
import type { LogEvent } from "../ledger/events.ts";
import type { Message } from "../ledger/messages.ts";
import { viewMail } from "../mail/view.ts";
import { waitFor } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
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

export interface LogRequest {
  readonly name?: string | undefined;
  readonly since?: string | undefined;
  readonly limit?: number | undefined;
}

interface Selection {
  readonly party: string | null;
  readonly sinceMs: number;
  readonly limit: number;
}

export const DEFAULT_LOG_ENTRIES = 50;
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

/** The team's last actions and messages, oldest first. */
export function readLog(scope: TeamScope, request: LogRequest): LogEntry[] {
  const { ledger, team } = scope;
  const { limit, ...filter } = selectionOf(scope, request);
  const events = ledger.events.recent(team.id, filter, limit);
  return merge(scope, events, ledger.messages.recentStarts(team.id, filter, limit)).slice(-limit);
}

/** Gives the last entries, then each new one, until the operation is cancelled. */
export async function followLog(
  context: Context,
  request: LogRequest,
  show: (entries: LogEntry[]) => Promise<void>,
): Promise<void> {
  const { ledger, team } = context;
  let { limit, ...filter } = selectionOf(context, request);
  let eventId = 0;
  let messageId = 0;
  await waitFor(context, { parties: "everyone", timeoutMs: undefined }, async () => {
    const lastId = ledger.messages.lastId();
    const events = ledger.events.recent(team.id, { ...filter, afterId: eventId }, limit);
    const messages = ledger.messages.recentStarts(team.id, { ...filter, afterId: messageId }, limit);
    const entries = merge(context, events, messages).slice(-limit);
    eventId = events.at(-1)?.id ?? eventId;
    messageId = Math.max(lastId, messages.at(-1)?.id ?? 0);
    limit = NO_LIMIT;
    if (entries.length > 0) await show(entries);
    return undefined;
  });
}

/** Whoever names a time wants all that has happened since, so there is then no default limit. */
function selectionOf(scope: TeamScope, { name, since, limit }: LogRequest): Selection {
  return {
    party: name === undefined ? null : requireWorker(scope, name).id,
    sinceMs: since === undefined ? 0 : parseSince(since, scope.runtime.now()),
    limit: limit ?? (since === undefined ? DEFAULT_LOG_ENTRIES : NO_LIMIT),
  };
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
