// Tokens and cost. A reading takes only what a conversation has gained, and is saved for the next process.
import { hasCode, systemCodeOf } from "../base/errors.ts";
import { outsideJournals } from "../base/journal.ts";
import { hostOf } from "../hosts/registry.ts";
import { sumUsage, UNKNOWN_USAGE, type Usage, withOthers } from "../hosts/usage.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Task } from "../ledger/tasks.ts";
import type { SavedTally } from "../ledger/usages.ts";
import type { Worker } from "../ledger/workers.ts";
import { openRecordOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

/** All that the worker has used, in every run and conversation, with its subagents. */
export function readUsage(scope: TeamScope, worker: Worker): Usage {
  const { ledger } = scope;
  const { id, teamId, conversation, transcript } = worker;
  if (worker.remote) return ledger.usages.of(id);
  if (conversation === null) return UNKNOWN_USAGE;
  const final = openRecordOf(scope, id) === undefined;
  const saved = ledger.usages.find(id);
  if (final && saved?.final) return ledger.usages.of(id);

  const read = [{ conversation, transcript }, ...worker.earlier].map(
    (each) => [each.conversation, tallyOf(worker, each, saved?.tallies[each.conversation])] as const,
  );
  const [own = UNKNOWN_USAGE, ...others] = read.map(([, tally]) => tally?.usage ?? UNKNOWN_USAGE);
  const usage = withOthers({ ...own, contextWindow: own.contextWindow ?? worker.contextWindow ?? null }, others);
  const isSame = saved?.final === final && saved.contextWindow === usage.contextWindow;
  if (isSame && read.every(([key, tally]) => tally === saved.tallies[key])) return usage;
  const tallies = Object.fromEntries(read.flatMap(([key, tally]) => (tally ? [[key, tally]] : [])));
  // What was only observed is no change that an error should tell of.
  outsideJournals(() => ifLedgerAllows(() => ledger.usages.keep({ id, teamId, final, ...usage, tallies })));
  return usage;
}

/** The author's and the reviewer's together, with the author's context. */
export function readTaskUsage(scope: TeamScope, { authorId, reviewerId }: Task): Usage {
  const usageOf = (id: string | null): Usage => {
    const worker = id === null ? undefined : scope.ledger.workers.find(id);
    return worker ? readUsage(scope, worker) : UNKNOWN_USAGE;
  };
  return withOthers(usageOf(authorId), [usageOf(reviewerId)]);
}

/** Of all its workers, forgotten ones included. With `sinceMs`, only of those that have been open since then. */
export function readTeamUsage(scope: TeamScope, sinceMs?: number): Usage {
  const { ledger, team } = scope;
  for (const worker of ledger.workers.withUsageToRead(team.id)) readUsage(scope, worker);
  return sumUsage(ledger.usages.sumsOfTeam(team.id, sinceMs));
}

/**
 * A conversation that can't be read keeps its earlier tally. It must not hide the rest of the team. One that has moved
 * is read anew, or it would be counted in both places.
 */
function tallyOf(
  { agent }: Worker,
  { conversation: id, transcript }: Worker["earlier"][number],
  earlier: SavedTally | undefined,
): SavedTally | undefined {
  if (transcript === null) return earlier;
  const hasMoved = earlier !== undefined && earlier.transcript !== transcript;
  try {
    const tally = hostOf(agent).conversation?.usage({ id, transcript }, hasMoved ? undefined : earlier);
    const isNew = tally && tally !== earlier && !(hasMoved && tally.usage.inputTokens === null);
    return isNew ? { ...tally, transcript } : earlier;
  } catch (error) {
    if (systemCodeOf(error) || hasCode(error, "unknown_agent", "access_denied", "busy")) return earlier;
    throw error;
  }
}
