import { cancelled, hasCode } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import type { Worker } from "../ledger/workers.ts";
import { ifUnlocked } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { logEvent } from "../team/log.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import { slotOf, whileClosed } from "../worker/slot.ts";
import { cleanCheckWorktree } from "./check-worktree.ts";
import { cleanWorker, type Removed, type Verdict } from "./finished.ts";
import { type DroppedHistory, dropHistory, oldWorkers } from "./history.ts";
import { type Hold, hold, holdOn, type Kept, kept } from "./kept.ts";
import { strayPins } from "./pins.ts";
import { strayBranches } from "./stray-branches.ts";

export interface Cleaned {
  /** If true, nothing was changed, and the rest says what would be. */
  readonly dryRun: boolean;
  readonly removed: readonly Removed[];
  /** The path of the worktree in which merges are checked, if that is removed. */
  readonly checkWorktree: string | null;
  readonly kept: readonly Kept[];
  /** Null without `olderThan`. */
  readonly history: DroppedHistory | null;
}

export interface CleanRequest {
  readonly dryRun: boolean;
  /** Drops the history of the workers that were forgotten by this time. */
  readonly forgottenByMs: number | undefined;
}

/** Forgets the closed workers whose work is merged, and removes what forgotten workers have left once that is merged. */
export async function clean(context: Context, { dryRun, forgottenByMs }: CleanRequest): Promise<Cleaned> {
  const { ledger, team, signal } = context;
  const old = forgottenByMs === undefined ? [] : await oldWorkers(context, forgottenByMs, dryRun);
  const verdicts: Verdict[] = [];
  const workers = [...ledger.workers.withLeftovers(team.id), ...ledger.workers.ofTeam(team.id)];
  for (const worker of workers) {
    if (signal?.aborted) throw cancelled();
    verdicts.push(await judge(context, worker, dryRun));
  }
  const stays = verdicts.flatMap((verdict) => verdict.kept ?? []);
  const staying = new Set(stays.map(({ id }) => id));
  const history =
    forgottenByMs === undefined ? undefined : await dropHistory(context, { byMs: forgottenByMs, old, staying }, dryRun);
  const isWorkLeft =
    ledger.tasks.anyUnsettled(team.id) ||
    workers.some((worker) => worktreeOf(worker) && stays.some(({ id, what }) => id === worker.id && what !== "branch"));
  const check = await cleanCheckWorktree(context, isWorkLeft, dryRun);
  return {
    dryRun,
    removed: verdicts.flatMap(({ removed }) => removed ?? []),
    checkWorktree: check.removed ?? null,
    kept: [
      ...stays,
      ...(await strayBranches(context)),
      ...(history?.kept ?? (await strayPins(context))),
      ...(check.kept ? [check.kept] : []),
    ],
    history: history?.dropped ?? null,
  };
}

async function judge(context: Context, listed: Worker, dryRun: boolean): Promise<Verdict> {
  const keep = (because: Hold): Verdict => ({ kept: kept(listed, "worker", null, because) });
  const busy = hold("in_use", "Another command is working on it.", step("clean"));
  const held = holdOn(context, listed);
  // What a running command has not finished yet needs no recovery.
  if (held && held.why !== "unfinished") return keep(held);
  if (!ifUnlocked(context, slotOf(listed), () => true)) return keep(busy);
  if (held) return keep(held);
  try {
    return await whileClosed(context, listed, async (worker) => {
      const heldNow = holdOn(context, worker);
      if (heldNow) return keep(heldNow);
      const verdict = await cleanWorker(context, worker, dryRun);
      if (verdict.removed && !dryRun) {
        logEvent(context, { action: "worker forget", subject: worker.name, workerId: worker.id, detail: "by clean" });
      }
      return verdict;
    });
  } catch (error) {
    // It was resumed or purged meanwhile.
    if (hasCode(error, "busy", "wrong_state", "fenced")) return keep(busy);
    if (hasCode(error, "not_found")) return {};
    throw error;
  }
}
