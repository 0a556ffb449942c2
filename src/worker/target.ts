import { git, withoutHooks } from "../git/git.ts";
import type { Worktree } from "../git/types.ts";
import { type ProjectScope, workSettings } from "../project/settings.ts";

/**
 * The branch that a worktree's work is meant for: `merge.into`, else the branch that the team's checkout was on when
 * the work began, else the one that it is on now. Null if that HEAD is detached. The branch may not exist.
 */
export async function targetBranchOf(scope: ProjectScope, worktree: Pick<Worktree, "target">): Promise<string | null> {
  const named = workSettings(scope).merge.into ?? worktree.target;
  if (named) return named;
  const current = await git(withoutHooks(scope.runtime), scope.team.root, ["branch", "--show-current"]);
  return current.slice(0, -1) || null;
}
