import { existsSync, lstatSync, readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { commitOf, entries, git, refNames, registrations, uncommittedFiles } from "./git.ts";
import type { Worktree } from "./types.ts";
import { assertCheckedOut, describeFiles } from "./worktree-state.ts";

const SUBMODULE_MODE = "160000 ";

export type Removal =
  | { readonly removed: true; readonly alreadyGone?: true; readonly branchDeleted: boolean }
  | { readonly removed: false; readonly reason: string };

/** Someone who works in a folder. */
export interface Occupant {
  /** As the subject of a sentence. */
  readonly who: string;
  readonly folder: string;
}

/** Removes a worktree only on positive evidence that nothing is lost. Any failure keeps it, and is the reason. */
export async function removeWorktree(
  runtime: Runtime,
  root: string,
  worktree: Worktree,
  occupants: readonly Occupant[],
): Promise<Removal> {
  const { path, branch } = worktree;
  try {
    const alreadyGone = !lstatSync(path, { throwIfNoEntry: false });
    const record = alreadyGone ? (await registrations(runtime, root)).find((each) => each.path === path) : undefined;
    const reason = await (alreadyGone
      ? reasonToKeepRecord(runtime, root, worktree, record?.detachedAt)
      : reasonToKeep(runtime, worktree, occupants));
    if (reason !== undefined) return { removed: false, reason };
    // Never forced, so git checks once more that it is clean, and refuses one that is locked or has submodules.
    if (record || !alreadyGone) await git(runtime, root, ["worktree", "remove", path], 10 * 60_000);
    removeIfEmpty(dirname(path));
    const branchDeleted = await deleteIfMerged(runtime, root, branch);
    return { removed: true, ...(alreadyGone && { alreadyGone }), branchDeleted };
  } catch (error) {
    return { removed: false, reason: messageOf(error) };
  }
}

/** A branch outlives git's record of a worktree, but a detached HEAD's commits may be held by that record alone. */
async function reasonToKeepRecord(
  runtime: Runtime,
  root: string,
  { base }: Worktree,
  detachedAt: string | undefined,
): Promise<string | undefined> {
  if (detachedAt === undefined || detachedAt === base) return undefined;
  if ((await holdersOf(runtime, root, detachedAt)).length > 0) return undefined;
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
  const unseen = await unseenWork(runtime, path);
  if (unseen !== undefined) return printableLine(unseen);
  const own = (await refNames(runtime, path, [`refs/heads/${branch}`])).map((ref) => ref.slice("refs/heads/".length));
  const current = (await git(runtime, path, ["branch", "--show-current"])).trim();
  for (const name of new Set([current, ...own])) {
    if (await isHeldElsewhere(runtime, path, name, base)) continue;
    return `${name === "" ? "Its detached HEAD" : `Branch ${name}`} has commits that are neither merged nor pushed.`;
  }
  return undefined;
}

/** Work that `git status` doesn't show, and that `git worktree remove` would delete without a word. */
async function unseenWork(runtime: Runtime, path: string): Promise<string | undefined> {
  const [unwatched] = await unwatchedFiles(runtime, path);
  if (unwatched !== undefined) return `Git was told not to look for changes in ${unwatched}.`;
  // Git lists every ignored file, but a repository or a worktree among them only as a folder.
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

/** Whether a branch has no commits of its own, or a remote or a branch that is no worker's has them. "" is HEAD. */
async function isHeldElsewhere(runtime: Runtime, path: string, branch: string, base: string): Promise<boolean> {
  const commit = await commitOf(runtime, path, branch === "" ? "HEAD" : `refs/heads/${branch}`);
  if (commit === base) return true;
  const holders = await holdersOf(runtime, path, commit);
  return holders.some((ref) => ref !== `refs/heads/${branch}` && !ref.startsWith("refs/heads/intercom/"));
}

function holdersOf(runtime: Runtime, folder: string, commit: string): Promise<string[]> {
  return refNames(runtime, folder, ["--contains", commit, "refs/heads", "refs/remotes"]);
}

/** Only a branch that the team's own checkout has in full goes with its worktree. A pushed one stays. */
async function deleteIfMerged(runtime: Runtime, root: string, branch: string): Promise<boolean> {
  try {
    await git(runtime, root, ["merge-base", "--is-ancestor", `refs/heads/${branch}`, "HEAD"]);
    await git(runtime, root, ["branch", "--delete", branch]);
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
