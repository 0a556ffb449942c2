import type { Removal } from "../git/remove-worktree.ts";
import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { whileClosed } from "./slot.ts";

export interface Forgotten {
  readonly id: string;
  readonly name: string;
  /** What became of its worktree, if it had one. */
  readonly worktree: (Worktree & Removal) | null;
}

/**
 * Takes a closed worker off the team, and removes its worktree if that loses nothing.
 * Its conversation, mail and handoffs stay, and its id still reaches them.
 */
export function forgetWorker(context: Context, named: Worker): Promise<Forgotten> {
  return whileClosed(context, named, async (worker) => {
    const worktree = worker.worktree && { ...worker.worktree, ...(await release(context, worker.worktree)) };
    // A removed worktree is cleared from the worker, because a new worker may be given the same folder.
    context.ledger.workers.update(worker, { forgotten: true, ...(worktree?.removed && { worktree: null }) });
    return { id: worker.id, name: worker.name, worktree };
  });
}

async function release(context: Context, worktree: Worktree): Promise<Removal> {
  const { releaseWorktree } = await import("./worktree.ts");
  return releaseWorktree(context, worktree);
}
