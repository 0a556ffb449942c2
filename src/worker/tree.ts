import { gitRuntime, type RegisteredTree } from "../git/git.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import { registeredTree } from "../git/registered-tree.ts";
import type { Worktree } from "../git/types.ts";
import type { Context } from "../team/context.ts";

/** The `.git` folder that all checkouts of the team's repository share. It is read from the team's root. */
export async function repositoryOf(context: Context): Promise<string> {
  return (await projectCheckout(gitRuntime(context), context.team.root)).repository;
}

/** The way to run git on a worker's worktree. It throws if the repository no longer has that worktree. */
export async function treeOf(context: Context, { path }: Pick<Worktree, "path">): Promise<RegisteredTree> {
  return registeredTree(await repositoryOf(context), path);
}
