// Saves when each entry came and went. That gives an age to an entry whose cause has no time, lets one process of
// many run `notify`, and tells `summary` how long a person was waited for.
import type { Sighting } from "../ledger/sightings.ts";
import type { TeamScope } from "../team/scope.ts";
import { AGENT_GRACE_MS } from "./attention.ts";
import type { Attention, AttentionReason } from "./entry.ts";

/** An entry that lasts is saved as seen this often. */
const SEEN_MS = 60_000;
/** Processes learn of one change at slightly different times. */
const LAG_MS = 3000;

export interface Seen {
  readonly entries: readonly Attention[];
  /** The reasons that this process can't see all the entries of. */
  readonly blindTo: readonly AttentionReason[];
  /** This process can run `notify`. */
  readonly notifies: boolean;
}

/** Returns the entries for which this process, and no other, is to run `notify`. It writes only if something is new. */
export function saveSightings(scope: TeamScope, seen: Seen): Attention[] {
  const { ledger, runtime, team } = scope;
  const { entries, blindTo, notifies } = seen;
  const now = runtime.now();
  const standing = ledger.sightings.standing(team.id);
  const gone = standing.filter(
    ({ key, reason }) => !entries.some(({ id }) => id === key) && !blindTo.some((each) => each === reason),
  );
  const hasNews = ({ id, needsPerson }: Attention): boolean => {
    const saved = standing.find(({ key }) => key === id);
    if (saved === undefined) return true;
    return needsPerson && (saved.personMs === null || (notifies && !saved.notified) || now - saved.seenMs >= SEEN_MS);
  };
  const news = entries.filter(hasNews);
  if (gone.length + news.length === 0) return [];
  return ledger.transaction(() => {
    for (const each of gone) ledger.sightings.update(each, { goneMs: now });
    return news.filter((entry) => {
      const saved = sightingOf(scope, entry, now);
      const due = Math.min(now, Date.parse(entry.since) + AGENT_GRACE_MS);
      const personMs = saved.personMs ?? (entry.needsPerson ? due : null);
      const notify = entry.needsPerson && notifies && !saved.notified;
      ledger.sightings.update(saved, { personMs, notified: saved.notified || notify, seenMs: now, goneMs: null });
      return notify;
    });
  });
}

/** An entry that one process has seen go and another still sees is the same entry. One that has come anew is not. */
function sightingOf({ ledger, team }: TeamScope, entry: Attention, now: number): Sighting {
  const { id: key, reason, since, task, message, needsPerson } = entry;
  const sinceMs = Date.parse(since);
  const last = ledger.sightings.latest(team.id, key);
  const isNewCause = (goneMs: number): boolean =>
    sinceMs > (last?.sinceMs ?? 0) && (entry.ageMs > 0 || now - goneMs > LAG_MS);
  if (last && (last.goneMs === null || !isNewCause(last.goneMs))) return last;
  const row = {
    teamId: team.id,
    key,
    reason,
    taskId: reason === "hold" ? task : null,
    messageId: message === null ? null : Number(message.slice(1)),
    sinceMs,
    personMs: needsPerson ? sinceMs + (reason === "no_driver" ? AGENT_GRACE_MS : 0) : null,
    notified: false,
    seenMs: now,
    goneMs: null,
  };
  return { id: ledger.sightings.insert(row), ...row };
}

/** For how long, since that time, at least one entry was seen to wait for a person. */
export function waitedForPersonMs(scope: TeamScope, sinceMs: number): number {
  const spans = scope.ledger.sightings
    .ofPersonSince(scope.team.id, sinceMs)
    .map((each) => ({ from: each.personMs ?? 0, to: endOf(scope, each) }))
    .sort((a, b) => a.from - b.from);
  let [total, reached] = [0, sinceMs];
  for (const { from, to } of spans) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}

/** If nobody was looking when it ended, the ledger may show when that was. Otherwise it counts for as long as it was seen. */
function endOf({ ledger, runtime }: TeamScope, { taskId, messageId, sinceMs, seenMs, goneMs }: Sighting): number {
  const lastMs = goneMs ?? runtime.now();
  const recordedMs =
    (taskId && endOfHold(ledger, taskId, sinceMs)) || (messageId && ledger.messages.answerTo(messageId)?.sentMs);
  if (recordedMs) return Math.min(recordedMs, lastMs);
  const isStillHeld = goneMs === null && taskId !== null && ledger.tasks.find(taskId)?.hold;
  return isStillHeld || lastMs - seenMs <= 2 * SEEN_MS ? lastMs : seenMs;
}

/** The task's next step ends a hold. Closing a worker to make room is no step, and a budget's hold outlasts a report. */
function endOfHold({ taskEntries }: TeamScope["ledger"], taskId: string, sinceMs: number): number | undefined {
  const held = taskEntries.one("taskId = ? AND atMs = ? AND facts ->> 'kind' = 'held'", taskId, sinceMs)?.facts;
  const noSteps = held?.kind === "held" && held.reason === "budget" ? ["parked", "submitted"] : ["parked"];
  const later = taskEntries.many("taskId = ? AND atMs > ? ORDER BY id", taskId, sinceMs);
  return later.find(({ facts }) => !noSteps.includes(facts.kind))?.atMs;
}
