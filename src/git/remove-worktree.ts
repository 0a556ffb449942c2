import { existsSync, lstatSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { recordingPath, recordPresence } from "../base/journal.ts";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { entries, git } from "./git.ts";
import { commitOf, refNames, registrations, uncommittedFiles } from "./repository.ts";
import type { Worktree } from "./types.ts";
import { assertCheckedOut, describeFiles } from "./worktree-state.ts";

const SUBMODULE_MODE = "160000 ";

export type Removal =
  | { readonly removed: true; readonly alreadyGone?: true; readonly branchDeleted: boolean }
  | { readonly removed: false; readonly reason: string };

/** Someone who works in a folder. */
export interface Occupant {
  /** Who it is, worded to begin a sentence, such as "Terminal t3". */
  readonly who: string;
  readonly folder: string;
}

/**
 * Removes a worktree only if the checks show that no work would be lost. If anything fails, the worktree is kept and
 * the failure is returned as the reason.
 */
export async function removeWorktree(
  runtime: Runtime,
  root: string,
  worktree: Worktree,
  occupants: readonly Occupant[],
): Promise<Removal> {
  const { path, branch } = worktree;
  try {
    const alreadyGone = !lstatSync(path, { throwIfNoEntry: false });
    const registration = alreadyGone
      ? (await registrations(runtime, root)).find((each) => each.path === path)
      : undefined;
    const reason = await (alreadyGone
      ? reasonToKeepRegistration(runtime, root, worktree, registration?.detachedAt)
      : reasonToKeep(runtime, worktree, occupants));
    if (reason !== undefined) return { removed: false, reason };
    // Without --force, git checks again that the worktree is clean, and refuses if it is locked or has submodules.
    if (registration || !alreadyGone) {
      await recordingPath("worktree", path, () =>
        git(runtime, root, ["worktree", "remove", path], { timeoutMs: 10 * 60_000 }),
      );
    }
    removeIfEmpty(dirname(path));
    const branchDeleted = await deleteIfMerged(runtime, root, branch);
    return { removed: true, ...(alreadyGone && { alreadyGone }), branchDeleted };
  } catch (error) {
    return { removed: false, reason: messageOf(error) };
  }
}

/**
 * For a worktree whose folder is gone. Removing its registration leaves a branch intact, but the registration may be
 * the only reference to the commits of a detached HEAD.
 */
async function reasonToKeepRegistration(
  runtime: Runtime,
  root: string,
  { base }: Worktree,
  detachedAt: string | undefined,
): Promise<string | undefined> {
  if (detachedAt === undefined || detachedAt === base) return undefined;
  if ((await branchesContaining(runtime, root, detachedAt)).length > 0) return undefined;
  return `Its folder is gone, but its detached HEAD has commits that no branch holds: \`git branch NAME ${detachedAt}\` keeps them.`;
}

async function reasonToKeep(
  runtime: Runtime,
  { path, branch, base }: Worktree,
  occupants: readonly Occupant[],
): Promise<string | undefined> {
  const occupant = occupants.find(({ folder }) => isInside(path, folder));
  if (occupant) return `${occupant.who} works in it.`;
  await assertCheckedOut(runtime, path);
  const files = await uncommittedFiles(runtime, path);
  if (files.length > 0) return `It has ${describeFiles(files)}.`;
  const hidden = await workHiddenFromStatus(runtime, path);
  if (hidden !== undefined) return printableLine(hidden);
  const own = (await refNames(runtime, path, [`refs/heads/${branch}`])).map((ref) => ref.slice("refs/heads/".length));
  const current = (await git(runtime, path, ["branch", "--show-current"])).trim();
  for (const name of new Set([current, ...own])) {
    if (await commitsExistElsewhere(runtime, path, name, base)) continue;
    return `${name === "" ? "Its detached HEAD" : `Branch ${name}`} has commits that are neither merged nor pushed.`;
  }
  return undefined;
}

/** Describes any work that `git status` doesn't show and that `git worktree remove` would silently delete. */
async function workHiddenFromStatus(runtime: Runtime, path: string): Promise<string | undefined> {
  const [unwatched] = await unwatchedFiles(runtime, path);
  if (unwatched !== undefined) return `Git was told not to look for changes in ${unwatched}.`;
  // Git lists ignored files one by one, but shows a nested repository or worktree as a folder, ending in "/".
  const checkout = entries(await git(runtime, path, ["ls-files", "-z", "--others"])).find((file) => file.endsWith("/"));
  if (checkout !== undefined) return `It holds another checkout, ${checkout.slice(0, -1)}, which would go with it.`;
  const submodule = entries(await git(runtime, path, ["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith(SUBMODULE_MODE))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .find((folder) => existsSync(join(path, folder)) && readdirSync(join(path, folder)).length > 0);
  return submodule && `The folder of submodule ${submodule} has files in it.`;
}

/** Files marked assume-unchanged or skip-worktree, whose changes `git status` leaves out. */
async function unwatchedFiles(runtime: Runtime, path: string): Promise<string[]> {
  return entries(await git(runtime, path, ["ls-files", "-z", "-v"]))
    .filter((entry) => !entry.startsWith("H"))
    .map((entry) => entry.slice(2))
    .filter((file) => lstatSync(join(path, file), { throwIfNoEntry: false }));
}

/**
 * Whether the branch's commits exist elsewhere: either it is still at `base`, or they are on a remote branch or on
 * another local branch that is not a worker's. An empty `branch` means the detached HEAD.
 */
async function commitsExistElsewhere(runtime: Runtime, path: string, branch: string, base: string): Promise<boolean> {
  const commit = await commitOf(runtime, path, branch === "" ? "HEAD" : `refs/heads/${branch}`);
  if (commit === base) return true;
  const branches = await branchesContaining(runtime, path, commit);
  return branches.some((ref) => ref !== `refs/heads/${branch}` && !ref.startsWith("refs/heads/intercom/"));
}

function branchesContaining(runtime: Runtime, folder: string, commit: string): Promise<string[]> {
  return refNames(runtime, folder, ["--contains", commit, "refs/heads", "refs/remotes"]);
}

/** Deletes the branch only if it is fully merged into the root's HEAD. A branch that was only pushed stays. */
async function deleteIfMerged(runtime: Runtime, root: string, branch: string): Promise<boolean> {
  try {
    await git(runtime, root, ["merge-base", "--is-ancestor", `refs/heads/${branch}`, "HEAD"]);
    await git(runtime, root, ["branch", "--delete", branch]);
    recordPresence("branch", branch, true, false);
    return true;
  } catch {
    return false;
  }
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // Other worktrees are still in it.
  }
}
