// What two commits, an index and a checkout's folder hold at each path.
// A path here is relative to the checkout and has one character for each byte, as `steadyGit` gives it.
import { lstatSync, mkdtempSync, readdirSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { entries, type RegisteredTree } from "./git.ts";
import { type SteadyOptions, steadyGit } from "./steady-git.ts";

/** A scratch index must be a plain one, whatever the checkout's own is. */
const PLAIN_INDEX = ["core.splitIndex=false", "core.ignoreStat=false", "core.sparseCheckout=false"];

/** A mode and an object's id, such as `100644 e69de29…`. Undefined where there is no file. */
export type Entry = string | undefined;

export interface FileChange {
  readonly path: string;
  readonly from: Entry;
  readonly to: Entry;
}

export interface Index {
  readonly entries: ReadonlyMap<string, string>;
  /** Marked skip-worktree, as a sparse checkout marks the files that it leaves out. */
  readonly skipped: ReadonlySet<string>;
  readonly conflicted: ReadonlySet<string>;
}

export function isSubmodule(entry: Entry): boolean {
  return entry?.startsWith("160000 ") ?? false;
}

/** In the order of the index, which is the order in which git writes files. */
export async function changesBetween(
  runtime: Runtime,
  tree: RegisteredTree,
  from: string,
  to: string,
): Promise<FileChange[]> {
  const args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to, "--"];
  const entry = (mode = "", id = ""): Entry => (mode === "000000" ? undefined : `${mode} ${id}`);
  return [...(await steadyGit(runtime, tree, args)).matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(
    ([, fromMode, toMode, fromId, toId, path = ""]) => ({
      path,
      from: entry(fromMode, fromId),
      to: entry(toMode, toId),
    }),
  );
}

export async function readIndex(runtime: Runtime, tree: RegisteredTree): Promise<Index> {
  const listing = await steadyGit(runtime, tree, ["ls-files", "--stage", "-t", "-z"]);
  const index = { entries: new Map<string, string>(), skipped: new Set<string>(), conflicted: new Set<string>() };
  for (const [, tag, entry = "", stage, path = ""] of listing.matchAll(/(.) (\d+ \w+) (\d)\t([^\0]+)\0/g)) {
    index.entries.set(path, entry);
    if (tag === "S") index.skipped.add(path);
    if (stage !== "0") index.conflicted.add(path);
  }
  return index;
}

/** The paths at which the index differs from the commit. */
export async function stagedAgainst(runtime: Runtime, tree: RegisteredTree, commit: string): Promise<string[]> {
  const args = [
    "diff-index",
    "--cached",
    "--name-only",
    "-z",
    "--no-renames",
    "--ignore-submodules=none",
    commit,
    "--",
  ];
  return entries(await steadyGit(runtime, tree, args));
}

/**
 * The paths whose file equals one side of its change, in content and mode. Git compares them through a scratch index,
 * so that filters and line endings count, and marks such as assume-unchanged don't.
 */
export async function filesEqualTo(
  runtime: Runtime,
  tree: RegisteredTree,
  changes: readonly FileChange[],
  side: "from" | "to",
): Promise<Set<string>> {
  const files = changes.filter((change) => change[side] && !isSubmodule(change[side]) && isFile(tree, change.path));
  if (files.length === 0) return new Set();
  // Git lists each path that it has accepted as `H`, and a changed one again as `C`.
  const args = ["ls-files", "--cached", "--modified", "-t", "-z"];
  const list = (scratch: SteadyOptions): Promise<string> => steadyGit(runtime, tree, args, scratch);
  const lines = new Set(entries(await withScratchIndex(runtime, tree, indexInfo(files, side), list)));
  return new Set(files.map(({ path }) => path).filter((path) => lines.has(`H ${path}`) && !lines.has(`C ${path}`)));
}

/** Input for `git update-index -z --index-info` that gives each path one side of its change. */
export function indexInfo(changes: readonly FileChange[], side: "from" | "to"): string {
  // Mode 0 removes a path, and needs an id of the right length.
  const removal = ({ from, to }: FileChange): string => `0 ${(from ?? to)?.split(" ")[1]}`;
  return changes.map((change) => `${change[side] ?? removal(change)}\t${change.path}\0`).join("");
}

/** Gives `work` the options that make git use an index which holds only these entries. */
export async function withScratchIndex<T>(
  runtime: Runtime,
  tree: RegisteredTree,
  info: string,
  work: (scratch: SteadyOptions) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(runtime.temp, "intercom-index-"));
  try {
    const scratch = { env: { GIT_INDEX_FILE: join(folder, "index") }, settings: PLAIN_INDEX };
    await steadyGit(runtime, tree, ["update-index", "-z", "--index-info"], { ...scratch, input: info });
    return await work(scratch);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function onDisk(tree: RegisteredTree, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${tree.path}/`), Buffer.from(path, "latin1")]);
}

/** `a/b/c` has the parents `a` and `a/b`, in that order. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** The parent that is a file or a symbolic link, if there is one. */
export function nonFolderAbove(tree: RegisteredTree, path: string): string | undefined {
  return parentsOf(path).find((parent) => lstat(tree, parent)?.isDirectory() === false);
}

/** What is at the path. Like git, it doesn't look through a symbolic link. */
export function thingAt(tree: RegisteredTree, path: string): Stats | undefined {
  return nonFolderAbove(tree, path) === undefined ? lstat(tree, path) : undefined;
}

/** A file or a symbolic link. */
export function isFile(tree: RegisteredTree, path: string): boolean {
  return thingAt(tree, path)?.isDirectory() === false;
}

/** Everything at or under the path that is not a folder. */
export function* filesAt(tree: RegisteredTree, path: string): Generator<string> {
  const thing = lstat(tree, path);
  if (thing === undefined) return;
  if (!thing.isDirectory()) return yield path;
  for (const name of readdirSync(onDisk(tree, path), "latin1")) yield* filesAt(tree, `${path}/${name}`);
}

function lstat(tree: RegisteredTree, path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(tree, path), { throwIfNoEntry: false });
  } catch (error) {
    // Nothing can be at such a path. If git must write there, it says why it can't.
    if (systemCodeOf(error) === "ENOTDIR" || systemCodeOf(error) === "ENAMETOOLONG") return undefined;
    throw error;
  }
}
