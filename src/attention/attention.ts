import { commandLine } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import { mayLive } from "../process/identity.ts";
import type { TeamScope } from "../team/scope.ts";
import { causesOf, type Evidence } from "./causes.ts";
import type { Attention, Cause } from "./entry.ts";

/** How long a coordinating agent has to deal with an entry, before a person is called. */
export const AGENT_GRACE_MS = 120_000;
const TEXT_CHARACTERS = 1000;

/** What needs someone now. Those that need a person come first, among them dialogs and questions, and then the oldest. */
export function attentionOf(scope: TeamScope, evidence: Evidence): Attention[] {
  const causes = causesOf(scope, evidence);
  if (causes.length === 0) return [];
  const { ledger, runtime, team } = scope;
  const agent = ledger.teams.find(team.id)?.agent;
  const hasAgent = !!agent && mayLive(runtime, agent);
  const firstSeen = new Map(ledger.sightings.standing(team.id).map(({ key, sinceMs }) => [key, sinceMs]));
  const now = runtime.now();
  const isAsked = ({ reason }: Attention): number => Number(reason === "dialog" || reason === "question");
  return causes
    .map((cause) => entryOf(cause, cause.sinceMs ?? firstSeen.get(cause.id) ?? now, now, hasAgent))
    .sort((a, b) => Number(b.needsPerson) - Number(a.needsPerson) || isAsked(b) - isAsked(a) || b.ageMs - a.ageMs);
}

function entryOf(cause: Cause, sinceMs: number, nowMs: number, hasAgent: boolean): Attention {
  const { id, reason, subject, worker = null, task = null, message = null, text, next, waitsFor } = cause;
  const ageMs = Math.max(0, nowMs - sinceMs);
  return {
    id,
    reason,
    subject,
    worker,
    task,
    message,
    text: shorten(text, TEXT_CHARACTERS),
    since: new Date(sinceMs).toISOString(),
    ageMs,
    needsPerson: waitsFor === "person" || (waitsFor === "coordinator" && !hasAgent) || ageMs >= AGENT_GRACE_MS,
    command: typeof next === "string" ? next : commandLine(next),
    next:
      typeof next === "string"
        ? null
        : { operation: next.operation, input: next.input, ...(next.needs && { needs: next.needs }) },
  };
}
