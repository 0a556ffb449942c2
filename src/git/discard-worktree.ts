import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { recordingPath, recordPresence } from "../base/journal.ts";
import type { Runtime } from "../base/runtime.ts";
import { git } from "./git.ts";
import { deleteFolder, removeIfEmpty } from "./remove-worktree.ts";
import { type Checkout, hasBranch } from "./repository.ts";
import type { Worktree } from "./types.ts";
import { inspectFolder } from "./worktree-folder.ts";
import { headOf } from "./worktree-head.ts";

/**
 * Deletes a worktree that the running command has made and that no worker has entered, with whatever its hook and its
 * set-up wrote. Returns false, with nothing changed, if it has gained a commit. `locked` holds the repository's lock.
 */
export async function discardWorktree(
  runtime: Runtime,
  project: Checkout,
  worktree: Worktree,
  locked: (work: () => Promise<void>) => Promise<void>,
): Promise<boolean> {
  const { path, branch, base } = worktree;
  const head = await headOf(runtime, project, worktree, Number.POSITIVE_INFINITY);
  const folder = inspectFolder(project.repository, path);
  if (folder.kind === "foreign" || (head && head.commit !== base)) return false;
  const { tree } = folder;
  if (tree) {
    // Without its index the folder counts as unfinished, in case this is cut short.
    rmSync(join(tree.gitDir, "index"), { force: true });
    await recordingPath("worktree", path, () => deleteFolder(path));
  }
  await locked(async () => {
    if (tree) rmSync(tree.gitDir, { recursive: true, force: true });
    if (await hasBranch(runtime, project.top, branch)) {
      await git(runtime, project.top, ["update-ref", "-d", `refs/heads/${branch}`, base]);
      recordPresence("branch", branch, true, false);
    }
    removeIfEmpty(dirname(path));
  });
  return !existsSync(path);
}
