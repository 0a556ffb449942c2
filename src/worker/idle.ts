import { elapsedSince } from "../base/clock.ts";
import { isClaimLive } from "../ledger/claims.ts";
import type { Rest } from "../ledger/remote.ts";
import type { Worker } from "../ledger/workers.ts";
import { questionsHoldingUp } from "../mail/ask.ts";
import { unreported } from "../mail/owed.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import { hasUntoldNews } from "./news.ts";
import { seenNow } from "./remote-state.ts";
import { stateOf } from "./state.ts";

/** How long a worker that still shows as idle may take to show that it is working on the mail that it took. */
const WAKING_MS = 5000;

/**
 * For how long all of these workers have been idle with nothing to wake them and no notice due. Undefined if that is
 * untrue of any of them, or can't be known. The caller must be listening to `client.watch`.
 */
export function allIdleForMs(context: Context, workers: readonly Worker[]): number | undefined {
  let shortest: number | undefined;
  for (const { id } of workers) {
    const idleMs = idleForMs(context, id);
    if (idleMs === undefined) return undefined;
    shortest = Math.min(shortest ?? idleMs, idleMs);
  }
  return shortest;
}

/** Such as `api, web are idle with no mail queued, so no news is on its way.` */
export function describeIdle(workers: readonly Worker[]): string {
  const names = workers.map(({ name }) => name).join(", ");
  return `${names} ${workers.length === 1 ? "is" : "are"} idle with no mail queued, so no news is on its way.`;
}

function idleForMs(context: Context, workerId: string): number | undefined {
  const rest = restOf(context, workerId);
  if (rest === undefined) return undefined;
  const idleMs = elapsedSince(context.runtime, rest);
  return rest.mayBeBusy && idleMs < WAKING_MS ? undefined : idleMs;
}

/** Undefined unless the worker is idle, with nothing to wake it and no notice due. */
export function restOf(context: Context, workerId: string): Rest | undefined {
  const { ledger, runtime, team, client } = context;
  // Claimed mail is still queued. It is read before the worker's row, which records the taking of any that has left.
  if (ledger.messages.anyQueuedFor(team.id, workerId)) return undefined;
  const worker = ledger.workers.find(workerId);
  const record = openRecordOf(context, workerId);
  if (!worker || record?.stage !== "submitted" || isClaimLive(runtime, worker.closer)) return undefined;
  if (worker.remote) return seenNow(runtime, worker)?.rest ?? undefined;
  const { state, sinceMs, fromReport } = stateOf(runtime, worker, record, client.watch.terminalsOf(team.coreId));
  if (state !== "idle" || hasUntoldNews(context, record)) return undefined;
  if (questionsHoldingUp(context, [workerId]).length > 0) return undefined;
  // The end of this run will bring a report or a notice. An agent can look idle before it, as while its subagent works.
  if (worker.activity === "working" && unreported(context, worker)) return undefined;

  const restedMs = sinceMs ?? record.startedMs;
  const tookMailMs = worker.tookMailMs ?? 0;
  // A worker that shows only its reports has no way to show that it has woken.
  if (fromReport && tookMailMs > restedMs) return undefined;
  const lastSignMs = Math.max(restedMs, tookMailMs, worker.activityMs ?? 0);
  // Core's status lags behind mail. It can also run ahead of the adapter, which may have a notice to write at a run's end.
  const mayBeBusy = tookMailMs > restedMs || worker.activity === "working";
  return { sinceMs: lastSignMs, mayBeBusy };
}
