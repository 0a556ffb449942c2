import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import type { Outcome, Removal } from "./removal/remove.ts";
import { whileClosed } from "./slot.ts";

export interface Forgotten {
  readonly id: string;
  readonly name: string;
  /** Set for a worker on another machine. Its worktree's path then begins with that name and a colon. */
  readonly machine?: string;
  /** What became of its worktree, if it had one. */
  readonly worktree: (Worktree & Removal) | null;
}

/**
 * Takes a closed worker off the team, and removes its worktree and its branch if that loses nothing. Given again, it
 * finishes a removal or tries anew. Its conversation, mail and handoffs stay, and its id still reaches them.
 */
export function forgetWorker(context: Context, named: Worker): Promise<Forgotten> {
  return whileClosed(context, named, async (worker) => {
    const outcome = await removeWhatItHas(context, worker);
    markForgotten(context, worker);
    return { id: worker.id, name: worker.name, worktree: outcome?.worktree ?? null };
  });
}

export function closedWorkers(context: Context): Worker[] {
  return context.ledger.workers
    .ofTeam(context.team.id)
    .filter(({ id }) => !openRecordOf(context, id) && !context.ledger.tasks.unsettledOf(id));
}

export function markForgotten({ ledger, runtime }: Context, worker: Worker): void {
  if (!worker.forgotten) ledger.workers.update(worker, { forgotten: true, forgottenMs: runtime.now() });
}

async function removeWhatItHas(context: Context, worker: Worker): Promise<Outcome | undefined> {
  const { worktree, keptBranch } = worker;
  if (worktree) return (await import("./removal/remove.ts")).removeWorktree(context, worker, worktree);
  if (keptBranch) return (await import("./removal/kept-branch.ts")).removeKeptBranch(context, worker, keptBranch);
  return undefined;
}
