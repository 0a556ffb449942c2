// Forgets and purges workers of other machines.

import { hasCode, IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine } from "../base/text.ts";
import { withoutHooks } from "../git/git.ts";
import { refNames } from "../git/repository.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
import type { Forgotten } from "../worker/forget.ts";
import { markForgotten } from "../worker/forget.ts";
import { isMerged } from "../worker/merged.ts";
import type { Purge } from "../worker/purge/purge.ts";
import { listPurge, purgeWorker } from "../worker/purge/purge.ts";
import { machineField, pathOn, worktreeOf } from "../worker/remote-state.ts";
import { whileClosed } from "../worker/slot.ts";
import { callAbout } from "./call.ts";
import { fetchUnpinned } from "./commits.ts";
import { assertAnswers } from "./sync.ts";

/** A machine that doesn't answer holds nothing up: the worktree is then listed as left, and a later `forget` tries again. */
export function forgetRemote(context: Context, named: Worker): Promise<Forgotten> {
  return whileClosed(context, named, async (worker) => {
    const worktree = await removeWorktreeThere(context, worker).catch((error: unknown) => {
      // The worker is forgotten all the same if its machine fails, or if git does here, which gives `wrong_state`.
      const keepsIt =
        error instanceof IntercomError && (error.details?.machine !== undefined || error.code === "wrong_state");
      if (!keepsIt || error.code === "cancelled") throw error;
      const kept = worktreeOf(worker);
      const orPurge = hint`If its machine has been wiped or removed, ${step("worker purge", { name: worker.id })} drops all record of this worker.`;
      if (kept)
        return {
          ...kept,
          removed: false,
          why: "failed",
          reason: printableLine(`${error.message} ${orPurge}`),
        } as const;
      // Only its branch is left. The result has no field to say why that stays, so a second `forget` gives the error.
      if (worker.forgotten && hasLeftWork(worker)) throw error.with({ hint: hint`${error.advice} ${orPurge}` });
      return null;
    });
    markForgotten(context, worker);
    const path = worktree && pathOn(worker, worktree.path);
    return {
      id: worker.id,
      name: worker.name,
      ...machineField(worker),
      worktree: worktree && path ? { ...worktree, path } : null,
    };
  });
}

/** Whether it had a worktree or a branch when its machine last showed it. */
export function hasLeftWork({ remote }: Worker): boolean {
  return Boolean(remote?.seen?.worktree ?? remote?.seen?.keptBranch);
}

/**
 * Only home knows what it has merged, so the machine is told that before a removal. It judges all else itself.
 * `branch` is the commit of the worker's branch, which this repository then has.
 */
export async function mergedAtHome(
  context: Context,
  worker: Worker,
): Promise<{ merged: string[]; branch: string | null }> {
  await assertAnswers(context, worker);
  if (!hasLeftWork(requireWorker(context, worker.id))) return { merged: [], branch: null };
  const { head, branch } = await callAbout(context, worker, "heads", { worker: worker.id });
  const { base, target = null } = worker.remote?.start?.worktree ?? {};
  const merged: string[] = [];
  for (const commit of new Set([head ?? [], branch ?? []].flat())) {
    // The commit is needed here to tell whether the target has it squashed, as after a pull request.
    await fetchUnpinned(context, worker, commit);
    // A worker that has added nothing loses nothing, as long as its base is on a branch here.
    const isSpare = commit === base && (await isOnABranch(context, commit));
    if (isSpare || (await isMerged(context, { worktree: { target } }, commit))) merged.push(commit);
  }
  return { merged, branch };
}

async function isOnABranch({ runtime, team }: Context, commit: string): Promise<boolean> {
  const selection = ["--count=1", "--contains", commit, "refs/heads", "refs/remotes"];
  return (await refNames(withoutHooks(runtime), team.root, selection)).length > 0;
}

async function removeWorktreeThere(context: Context, worker: Worker): Promise<Forgotten["worktree"]> {
  if (!hasLeftWork(worker) && worker.remote?.trouble) return null;
  const { merged } = await mergedAtHome(context, worker);
  const { worktree, removal } = await callAbout(context, worker, "forget", { worker: worker.id, merged });
  if (!worktree || !removal) return null;
  const { home: _home, ...there } = worktree;
  return { ...there, ...removal };
}

/** Its conversation and its rows there go first, so that the purge can be given again until both sides are done. */
export async function purgeRemote(
  context: Context,
  named: Worker,
  { dryRun, compact }: { dryRun: boolean; compact: boolean },
): Promise<Purge> {
  const input = { worker: named.id, dryRun, compact };
  const listed = await listPurge(context, named, compact);
  const there = await whileClosed(context, named, (worker) => callAbout(context, worker, "purge", input)).catch(
    (error: unknown) => {
      // Nothing there can ever be reached again, and the rows here must still be able to go.
      if (!hasCode(error, "machine_changed")) throw error;
      return {
        paths: [],
        holders: [],
        remains: [],
        notes: [`${error.message} Whatever it still has of this worker stays.`],
      };
    },
  );
  const here = dryRun ? listed : await purgeWorker(context, named, compact);
  const remains = there.remains.map((path) => ({ path: pathOn(named, path), why: "content" }) as const);
  const held = there.holders.map((holder) => `On ${named.remote?.name}, ${holder} holds its conversation.`);
  return {
    ...here,
    paths: [...there.paths.map((path) => pathOn(named, path)), ...here.paths],
    remains: [...remains, ...here.remains],
    notes: [...new Set([...held, ...there.notes, ...here.notes])],
  };
}
