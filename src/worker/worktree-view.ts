import type { GitAccount } from "../git/account.ts";
import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import type { AccountScope } from "./account.ts";
import { worktreeOf } from "./remote-state.ts";

/** A worktree as git shows it now. */
export interface WorktreeView extends Worktree {
  readonly git: GitAccount;
}

/** By worker id, for those that have a worktree. If none has, git's code is not even loaded. */
export async function viewWorktrees(
  scope: AccountScope,
  workers: readonly Worker[],
): Promise<Map<string, WorktreeView>> {
  if (workers.every((worker) => worktreeOf(worker) === null)) return new Map();
  const accounts = await (await import("./account.ts")).readAccounts(scope, workers);
  const views = workers.flatMap((worker) => {
    const [worktree, git] = [worktreeOf(worker), accounts.get(worker.id)];
    return worktree && git ? [[worker.id, withAccount(worktree, git)] as const] : [];
  });
  return new Map(views);
}

export async function viewWorktree(scope: AccountScope, worker: Worker): Promise<WorktreeView | null> {
  return (await viewWorktrees(scope, [worker])).get(worker.id) ?? null;
}

/** The worker may have renamed its branch, or switched to another. */
export function withAccount(worktree: Worktree, git: GitAccount): WorktreeView {
  return { ...worktree, branch: (git.known ? git.branch : null) ?? worktree.branch, git };
}
