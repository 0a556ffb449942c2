import { recordPresence } from "../base/journal.ts";
import type { Runtime } from "../base/runtime.ts";
import { isNotedIn } from "./branch-holder.ts";
import { git, gitResult } from "./git.ts";
import { registeredTrees } from "./registered-tree.ts";
import type { Checkout } from "./repository.ts";

/** Says where else than at `except` the branch is checked out, or that a rebase or a bisect will return to it. */
export async function useOfBranch(
  runtime: Runtime,
  { top, repository }: Checkout,
  branch: string,
  except?: string,
): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const path = (await git(runtime, top, ["for-each-ref", "--format=%(worktreepath)", ref])).slice(0, -1);
  if (path !== "" && path.normalize() !== except?.normalize()) return `It is checked out at ${path}.`;
  const checkouts = [{ path: top, gitDir: repository }, ...registeredTrees(repository).values()];
  const isNoted = checkouts.some(({ path, gitDir }) => path !== except && isNotedIn(gitDir, ref));
  return isNoted ? "A rebase or a bisect of it is under way." : undefined;
}

/** Fails unless the branch is still at `tip`. Unlike `git branch -d`, it doesn't look whether the branch is in use. */
export async function deleteBranch(runtime: Runtime, root: string, branch: string, tip: string): Promise<void> {
  await git(runtime, root, ["update-ref", "--no-deref", "-d", `refs/heads/${branch}`, tip]);
  recordPresence("branch", branch, true, false);
  // A later branch of this name would inherit its upstream. Git fails if there is no such section.
  await gitResult(runtime, root, ["config", "--local", "--remove-section", `branch.${branch}`]).catch(() => undefined);
}
