// Finds what a person would lose if their checkout went from one commit to another. `git read-tree` refuses only some
// of it: it overwrites ignored files, restores deleted ones, and empties a submodule that becomes a file.
import type { Runtime } from "../base/runtime.ts";
import { CheckoutBusy } from "./checkout-busy.ts";
import {
  type FileChange,
  filesAt,
  filesEqualTo,
  type Index,
  isSubmodule,
  nonFolderAbove,
  parentsOf,
  readIndex,
  thingAt,
} from "./checkout-files.ts";
import type { RegisteredTree } from "./git.ts";
import { decoded } from "./steady-git.ts";

interface Survey {
  readonly tree: RegisteredTree;
  readonly index: Index;
  /** The paths whose file is as the old commit has it. */
  readonly unedited: ReadonlySet<string>;
  /** Whether the change itself removes the file at this path. */
  readonly isRemoved: (path: string) => boolean;
}

/**
 * Throws `CheckoutBusy` with the files that are in the way. It changes nothing, not even the index.
 * Returns the paths whose change is staged already, which git will leave alone.
 */
export async function assertNothingInTheWay(
  runtime: Runtime,
  tree: RegisteredTree,
  changes: readonly FileChange[],
): Promise<string[]> {
  const [index, unedited] = await Promise.all([readIndex(runtime, tree), filesEqualTo(runtime, tree, changes, "from")]);
  if (index.conflicted.size > 0) {
    const files = [...index.conflicted].map(decoded);
    throw new CheckoutBusy(`${tree.path} has unresolved conflicts.`, "Resolve them first.", files);
  }
  const survey = { tree, index, unedited, isRemoved: removalTest(tree, changes) };
  const paths = new Set([
    ...changes.flatMap((change) => inTheWayOf(change, survey)),
    ...stagedClashes(changes, survey),
  ]);
  if (paths.size === 0) return changes.filter(({ path, to }) => index.entries.get(path) === to).map(({ path }) => path);
  throw new CheckoutBusy(
    `Edited, deleted, untracked or ignored files in ${tree.path} are in the way of the merge.`,
    "Commit, stash or restore your changes to them, and move the untracked and ignored ones away.",
    [...paths].sort().map(decoded),
  );
}

function inTheWayOf({ path, from, to }: FileChange, survey: Survey): string[] {
  const { tree, index, unedited, isRemoved } = survey;
  const staged = index.entries.get(path);
  const thing = thingAt(tree, path);
  if (staged === to) return to === undefined && thing ? [path] : [];
  if (staged !== from) return [path];

  const parent = nonFolderAbove(tree, path);
  if (parent !== undefined) return isRemoved(parent) ? [] : [parent];
  if (from === undefined) return holdsOtherFiles(path, survey) ? [path] : [];
  if (thing === undefined) return index.skipped.has(path) || isSubmodule(from) ? [] : [path];
  if (!isSubmodule(from)) return unedited.has(path) ? [] : [path];
  const folderStays = thing.isDirectory() && (to === undefined || isSubmodule(to));
  return folderStays || !holdsOtherFiles(path, survey) ? [] : [path];
}

function holdsOtherFiles(path: string, { tree, isRemoved }: Survey): boolean {
  for (const file of filesAt(tree, path)) if (!isRemoved(file)) return true;
  return false;
}

/** Staged files that need a folder where the change adds a file, or the reverse. They need not be on the disk. */
function stagedClashes(changes: readonly FileChange[], { index, isRemoved }: Survey): string[] {
  const added = new Set(changes.filter(({ from }) => from === undefined).map(({ path }) => path));
  if (added.size === 0) return [];
  const folders = new Set([...added].flatMap(parentsOf));
  const clashes = (path: string): boolean => folders.has(path) || parentsOf(path).some((parent) => added.has(parent));
  return [...index.entries.keys()].filter((path) => clashes(path) && !isRemoved(path));
}

/** On a file system that ignores case, the file that a rename removes is also found under its new name. */
function removalTest(tree: RegisteredTree, changes: readonly FileChange[]): (path: string) => boolean {
  const fold = (path: string): string => decoded(path).normalize().toLowerCase();
  const removed = new Set(changes.filter(({ to }) => to === undefined).map(({ path }) => path));
  const spellings = new Map([...removed].map((path) => [fold(path), path]));
  return (path) => {
    if (removed.has(path)) return true;
    const other = spellings.get(fold(path));
    const inode = other === undefined ? undefined : thingAt(tree, other)?.ino;
    return inode !== undefined && inode === thingAt(tree, path)?.ino;
  };
}
