// The worktree in which merges are checked. It holds no work, so it is only worth keeping while more merges are due.
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { recordingPath } from "../base/journal.ts";
import { step } from "../base/next-step.ts";
import { isInside } from "../base/paths.ts";
import { shellWord } from "../base/shell-word.ts";
import { isLockedByUser } from "../git/create-worktree.ts";
import type { RegisteredTree } from "../git/git.ts";
import { registeredTrees } from "../git/registered-tree.ts";
import { deleteFolder } from "../git/remove-worktree.ts";
import { checkTreesFolder } from "../merge/check.ts";
import { readUnlessMerging, withMergeLock } from "../merge/lock.ts";
import { releasePort } from "../project/ports.ts";
import type { Context } from "../team/context.ts";
import { failureAsObstacle } from "../worker/removal/obstacle.ts";
import { occupantsOf } from "../worker/removal/occupants.ts";
import { withRepositoryLock } from "../worker/repository-lock.ts";
import { repositoryOf } from "../worker/tree.ts";
import { type Hold, hold, type Kept, kept } from "./kept.ts";

/** `removed` is its path. `isWorkLeft` says that the team may still merge something. */
export async function cleanCheckWorktree(
  context: Context,
  isWorkLeft: boolean,
  dryRun: boolean,
): Promise<{ removed?: string; kept?: Kept }> {
  const tree = await findCheckTree(context);
  if (tree === undefined) return {};
  const clean = async (): Promise<Hold | undefined> => {
    const because = await holdOnTree(context, tree, isWorkLeft);
    if (because === undefined && !dryRun) await remove(context, tree);
    return because;
  };
  const because = await clean().catch((error: unknown) =>
    hold("failed", failureAsObstacle(error).reason, step("clean")),
  );
  if (because === undefined) return { removed: tree.path };
  return { kept: kept(null, "check_worktree", tree.path, because) };
}

/** A team need not be in a repository. */
async function findCheckTree(context: Context): Promise<RegisteredTree | undefined> {
  const repository = await repositoryOf(context).catch(() => undefined);
  if (repository === undefined) return undefined;
  const folder = checkTreesFolder(context).normalize();
  return [...registeredTrees(repository).values()].find(({ path }) => dirname(path) === folder);
}

async function holdOnTree(context: Context, tree: RegisteredTree, isWorkLeft: boolean): Promise<Hold | undefined> {
  const inUse = (reason: string): Hold => hold("in_use", reason, step("clean"));
  if (!readUnlessMerging(context, tree.repository, () => true)) return inUse("A merge is running.");
  if (isWorkLeft) return inUse("The next merge reuses it. It goes once no work is left to merge.");
  if (isLockedByUser(tree))
    return { ...inUse("It is locked."), command: `git worktree unlock ${shellWord(tree.path)}` };
  const occupant = (await occupantsOf(context)).find(({ folder }) => isInside(tree.path, folder));
  return occupant && inUse(`${occupant.who} works in it.`);
}

/** Git's record goes last, so that a removal that stops is found again. */
function remove(context: Context, { path, gitDir, repository }: RegisteredTree): Promise<void> {
  return withMergeLock(context, repository, async () => {
    // Without its index a merge makes it anew, and doesn't rely on ignored files that are half deleted.
    rmSync(join(gitDir, "index"), { force: true });
    await recordingPath("worktree", path, () => deleteFolder(path));
    await withRepositoryLock(context, () => recordingPath("registration", gitDir, () => deleteFolder(gitDir)));
    releasePort(context, path);
  });
}
