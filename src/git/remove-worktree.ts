// The steps that remove a worktree. Each can be done again. Whether it may go is decided in worker/removal/plan.ts.
import { chmodSync, existsSync, lstatSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { recordingPath, recordPresence } from "../base/journal.ts";
import type { Runtime } from "../base/runtime.ts";
import { git, type RegisteredTree } from "./git.ts";

/** Where a worktree's files lie while they are deleted. No slug has a dot, so this is never another worktree's path. */
export function remainsOf(path: string): string {
  return `${path}.removing`;
}

/** The worktree's folder, or else what remains of it. */
export function folderOf({ path }: { readonly path: string }): string | null {
  return [path, remainsOf(path)].find((folder) => existsSync(folder)) ?? null;
}

/** Moves the folder in one step, so that a crash or an undeletable file never leaves half a worktree at its path. */
export function setAside(path: string): void {
  renameSync(path, remainsOf(path));
  recordPresence("worktree", path, true, false);
  recordPresence("remains", remainsOf(path), false, true);
}

/** Drops git's record of a worktree whose folder is gone. The caller has made sure that no person has locked it. */
export async function unregister(runtime: Runtime, root: string, { path, gitDir }: RegisteredTree): Promise<void> {
  // A `git worktree add` that was killed leaves a lock of its own.
  const force = existsSync(join(gitDir, "locked")) ? ["--force", "--force"] : [];
  await recordingPath("registration", gitDir, () => git(runtime, root, ["worktree", "remove", ...force, "--", path]));
}

/** Deletes what `setAside` has left. */
export function deleteRemains(path: string): Promise<void> {
  return recordingPath("remains", remainsOf(path), () => deleteFolder(remainsOf(path)));
}

/** It follows no link, and deletes read-only folders too. */
export function deleteFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  return remove().catch(() => {
    makeFoldersWritable(folder);
    return remove();
  });
}

export function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // Other worktrees are still in it.
  }
}

/** For a cache such as Go's. Files keep their modes, as one may be a hard link to a file elsewhere. */
function makeFoldersWritable(folder: string): void {
  try {
    const stats = lstatSync(folder);
    if (!stats.isDirectory()) return;
    if ((stats.mode & 0o700) !== 0o700) chmodSync(folder, 0o700);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) makeFoldersWritable(join(folder, entry.name));
    }
  } catch {
    // It is gone or is another user's. The deletion that follows names what stays.
  }
}
