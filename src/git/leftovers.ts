// What an update of a checkout has left there when its branch was never moved, and how to take that back.
// It relies on each changed path having been unedited when the update began.
import { rmdirSync, unlinkSync } from "node:fs";
import type { Runtime } from "../base/runtime.ts";
import {
  changesBetween,
  type FileChange,
  filesEqualTo,
  type Index,
  indexInfo,
  isFile,
  isSubmodule,
  nonFolderAbove,
  onDisk,
  parentsOf,
  readIndex,
  thingAt,
  withScratchIndex,
} from "./checkout-files.ts";
import type { RegisteredTree } from "./git.ts";
import { steadyGit, steadyGitResult } from "./steady-git.ts";

export interface Update {
  readonly from: string;
  readonly to: string;
  /** The paths whose change was staged before the update began. It did nothing to them. */
  readonly spared: readonly string[];
  /** This process has just seen git fail, so a file that is missing was not deleted by a person. */
  readonly hasJustFailed?: boolean;
}

export interface Leftovers {
  readonly index: Index;
  /** The files that the update wrote or removed, and that nobody has changed since. */
  readonly written: readonly FileChange[];
  /** The index entries that it set. */
  readonly staged: readonly FileChange[];
  /** The files that equal neither commit's. They are the person's. */
  readonly edited: readonly FileChange[];
  /** The files that it was to remove, whether or not it did. */
  readonly removed: readonly FileChange[];
}

/** It changes nothing. */
export async function findLeftovers(runtime: Runtime, tree: RegisteredTree, update: Update): Promise<Leftovers> {
  const [all, committed, index] = await Promise.all([
    changesBetween(runtime, tree, update.from, update.to),
    committedSince(runtime, tree, update.from),
    readIndex(runtime, tree),
  ]);
  // What a person has committed or staged since is theirs, whatever it holds.
  const spared = new Set([...update.spared, ...index.conflicted]);
  const open = all.filter(({ path }) => !committed(path) && !spared.has(path));
  const changes = open.filter(({ path, from, to }) => [from, to].includes(index.entries.get(path)));
  const staged = changes.filter(({ path, to }) => index.entries.get(path) === to);

  const [isOld, isNew] = await Promise.all([
    sideTest(runtime, tree, changes, "from"),
    sideTest(runtime, tree, changes, "to"),
  ]);
  const present = changes.filter(({ path }) => !index.skipped.has(path) || thingAt(tree, path));
  const differing = present.filter((change) => !isOld(change));
  const whole = differing.filter(isNew);
  const unfinished = staged.length > 0 ? [] : present.filter((change) => change.to && !isNew(change));
  const written = new Set([...whole, ...cutShort(tree, unfinished, whole.length > 0, update)]);
  return {
    index,
    staged,
    written: differing.filter((change) => written.has(change)),
    edited: differing.filter((change) => !written.has(change)),
    removed: present.filter(({ to }) => to === undefined),
  };
}

export function isEmpty({ written, staged }: Leftovers): boolean {
  return written.length + staged.length === 0;
}

/**
 * Puts the old commit's files and index entries back, and leaves edited files as they are.
 * The files go first, so that whatever is left if this is cut short is still found by `findLeftovers`.
 */
export async function takeBack(runtime: Runtime, tree: RegisteredTree, leftovers: Leftovers): Promise<void> {
  if (isEmpty(leftovers)) return;
  await restoreFiles(runtime, tree, leftovers);
  await restoreIndex(runtime, tree, leftovers);
  // Git takes a file for changed until the index has its times. If this fails, the next `git status` does it.
  await steadyGitResult(runtime, tree, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
}

async function committedSince(
  runtime: Runtime,
  tree: RegisteredTree,
  commit: string,
): Promise<(path: string) => boolean> {
  const { code, stdout } = await steadyGitResult(runtime, tree, ["rev-parse", "--quiet", "--verify", "HEAD"]);
  // The checkout is on a new branch that has no commit yet.
  if (code === 1) return () => true;
  const changes = await changesBetween(runtime, tree, commit, stdout.trim() || "HEAD");
  const paths = new Set(changes.map(({ path }) => path));
  return (path) => paths.has(path);
}

/** Tells whether the disk is as one side of a change has it. */
async function sideTest(
  runtime: Runtime,
  tree: RegisteredTree,
  changes: readonly FileChange[],
  side: "from" | "to",
): Promise<(change: FileChange) => boolean> {
  const equal = await filesEqualTo(runtime, tree, changes, side);
  return ({ path, [side]: entry }) => {
    if (entry === undefined) return !isFile(tree, path);
    return isSubmodule(entry) ? thingAt(tree, path)?.isDirectory() === true : equal.has(path);
  };
}

/**
 * Git deletes a file and then writes it again, so the one that it had come to may be missing or empty. That is taken
 * for git's doing only if something else shows that git had begun.
 */
function cutShort(tree: RegisteredTree, unfinished: FileChange[], hasBegun: boolean, update: Update): FileChange[] {
  const missing = update.hasJustFailed ? unfinished.filter(({ path }) => !thingAt(tree, path)) : [];
  const next = unfinished.slice(0, hasBegun ? 1 : 0).filter(({ path }) => {
    const thing = thingAt(tree, path);
    return thing === undefined || (thing.isFile() && thing.size === 0);
  });
  return [...missing, ...next];
}

async function restoreFiles(runtime: Runtime, tree: RegisteredTree, leftovers: Leftovers): Promise<void> {
  const { written, staged, removed } = leftovers;
  // A person's new files may be where a file or a folder was. Those stay, and the old file doesn't come back.
  const isVacant = ({ path }: FileChange): boolean => !thingAt(tree, path) && nonFolderAbove(tree, path) === undefined;
  // The other files are the proof that git deleted these, so they must outlast a filter that fails again.
  await writeOld(
    runtime,
    tree,
    written.filter((change) => change.from && change.to && isVacant(change)),
  );
  for (const { path, from, to } of new Set([...written, ...staged])) {
    if (isSubmodule(to) && !isSubmodule(from)) removeEmptyFolders(tree, [path, ...parentsOf(path).reverse()]);
  }
  for (const { path } of written.filter(({ path, from }) => from === undefined && isFile(tree, path))) {
    unlinkSync(onDisk(tree, path));
    removeEmptyFolders(tree, parentsOf(path).reverse());
  }
  const replaced = written.filter((change) => change.from && (isVacant(change) || isFile(tree, change.path)));
  // Where case is ignored, removing a renamed file has also removed it under its old name.
  await writeOld(runtime, tree, [...new Set([...replaced, ...removed.filter(isVacant)])]);
}

async function writeOld(runtime: Runtime, tree: RegisteredTree, files: readonly FileChange[]): Promise<void> {
  if (files.length === 0) return;
  await withScratchIndex(runtime, tree, indexInfo(files, "from"), (scratch) =>
    steadyGit(runtime, tree, ["checkout-index", "--all", "--force"], scratch),
  );
}

async function restoreIndex(runtime: Runtime, tree: RegisteredTree, { index, staged }: Leftovers): Promise<void> {
  const added = new Set(staged.filter(({ from }) => from === undefined).map(({ path }) => path));
  const staying = new Set([...index.entries.keys()].filter((path) => !added.has(path)));
  const folders = new Set([...staying].flatMap(parentsOf));
  // Git would drop a person's staged file to make room for an entry that clashes with it.
  const fits = (path: string): boolean => !folders.has(path) && !parentsOf(path).some((parent) => staying.has(parent));
  const restored = staged.filter(({ path, from }) => from === undefined || fits(path));
  if (restored.length === 0) return;
  await steadyGit(runtime, tree, ["update-index", "-z", "--index-info"], { input: indexInfo(restored, "from") });
  const skipped = restored.filter(({ path, from }) => from && index.skipped.has(path));
  if (skipped.length === 0) return;
  const input = skipped.map(({ path }) => `${path}\0`).join("");
  await steadyGit(runtime, tree, ["update-index", "-z", "--skip-worktree", "--stdin"], { input });
}

function removeEmptyFolders(tree: RegisteredTree, innermostFirst: readonly string[]): void {
  try {
    for (const folder of innermostFirst) rmdirSync(onDisk(tree, folder));
  } catch {
    // This one holds something, and so do those around it.
  }
}
