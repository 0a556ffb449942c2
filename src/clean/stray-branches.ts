// The `intercom/` branches that a purge, or an earlier version's `forget`, has left.
import { dirname } from "node:path";
import { shellWord } from "../base/shell-word.ts";
import { entries, git, gitRuntime } from "../git/git.ts";
import { worktreesFolder } from "../git/worktrees-folder.ts";
import type { Context } from "../team/context.ts";
import { type Kept, kept } from "./kept.ts";

/** Nothing proves that they are this user's, so they are only listed. A team need not be in a repository. */
export async function strayBranches(context: Context): Promise<Kept[]> {
  const { ledger, team } = context;
  const args = ["for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)%00", "refs/heads/intercom/"];
  const listing = await git(gitRuntime(context), team.root, args).catch(() => "");
  const owners = ledger.workers.many("worktree IS NOT NULL OR keptBranch IS NOT NULL");
  const branches = new Set(owners.map(({ worktree, keptBranch }) => (worktree ?? keptBranch)?.branch));
  const paths = new Set(owners.map(({ worktree }) => worktree?.path));
  const stray = (what: Kept["what"], subject: string, command: string): Kept =>
    kept(null, what, subject, {
      why: "no_worker",
      reason: "No worker has it.",
      command: `${command} ${shellWord(subject)}`,
    });
  return entries(listing, "\0\n").flatMap((line) => {
    const [branch, path] = [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ") + 1).normalize()];
    // A worker may have renamed its branch.
    if (branches.has(branch) || paths.has(path)) return [];
    // Git deletes no branch that is checked out, so its worktree comes first.
    const hasWorktree = dirname(path) === worktreesFolder(team.root).normalize();
    return [
      ...(hasWorktree ? [stray("worktree", path, "git worktree remove")] : []),
      stray("branch", branch, "git branch --delete"),
    ];
  });
}
