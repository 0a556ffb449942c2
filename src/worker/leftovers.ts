// What forgotten workers have left in the repository.
import { commandLine, step } from "../base/next-step.ts";
import { withoutHooks } from "../git/git.ts";
import { folderOf } from "../git/remove-worktree.ts";
import { refNames } from "../git/repository.ts";
import type { KeptBranch, Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

export interface Leftover {
  readonly id: string;
  readonly name: string;
  /** Set if they lie on another machine, and are listed as it last showed them. */
  readonly machine?: string;
  /** The folder of its worktree, or of what remains of it. Null if only its branch is left. */
  readonly worktree: string | null;
  /** Null if the branch is gone, or it never had one. */
  readonly branch: string | null;
  /** Removes what has become safe to remove, and says why the rest stays. */
  readonly command: string;
}

/** Leaves out what a person has since removed. A removal that has begun is listed as unfinished instead. */
export async function leftoversOf(scope: TeamScope): Promise<Leftover[]> {
  const workers = scope.ledger.workers.withLeftovers(scope.team.id).filter(({ worktreeStep }) => !worktreeStep);
  if (workers.length === 0) return [];
  // If git can't tell, each branch is listed as the ledger has it.
  const refs = await refNames(withoutHooks(scope.runtime), scope.team.root, ["refs/heads"]).catch(() => undefined);
  return workers.flatMap((worker) => {
    const { id, name, worktree, keptBranch, remote } = worker;
    const command = commandLine(step("worker forget", { name: id }));
    if (remote?.seen) {
      const { worktree: there, keptBranch: kept } = remote.seen;
      return { id, name, machine: remote.name, worktree: there?.path ?? null, branch: there?.branch ?? kept, command };
    }
    const saved = worktree ?? (keptBranch && !isTakenOver(scope, worker, keptBranch) ? keptBranch : null);
    const branch =
      saved && !saved.detached && refs?.includes(`refs/heads/${saved.branch}`) !== false ? saved.branch : null;
    const path = worktree && folderOf(worktree);

    return path === null && branch === null ? [] : { id, name, worktree: path, branch, command };
  });
}

/** Once a kept branch has been deleted by hand, a later worker of the team can be given its name. */
export function isTakenOver({ ledger }: TeamScope, { id, teamId }: Worker, { branch }: KeptBranch): boolean {
  const clause = `teamId = ? AND rowid > (SELECT rowid FROM workers WHERE id = ?)
    AND ? IN (worktree ->> 'branch', keptBranch ->> 'branch')`;
  return ledger.workers.one(clause, teamId, id, branch) !== undefined;
}
