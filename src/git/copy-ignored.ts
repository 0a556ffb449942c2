import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { messageOf } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { entries, git } from "./git.ts";

export interface Places {
  /** The top of the checkout to copy from. */
  readonly top: string;
  /** The folder in that checkout to which the patterns are relative. */
  readonly root: string;
  readonly worktree: string;
  /** The worker's folder in the worktree. The patterns also apply in it, and in each folder between it and the root. */
  readonly cwd: string;
}

/**
 * Copies the ignored files that match the patterns, and returns a warning for each one that it couldn't copy. Git lists
 * the files, so nothing outside the repository or behind a symbolic link is read.
 */
export async function copyIgnored(runtime: Runtime, places: Places, patterns: readonly string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  let files: Set<string>;
  try {
    files = new Set(entries(await git(runtime, places.root, argsToListCopies(places, patterns))));
  } catch (error) {
    return [`No ignored files were copied: ${messageOf(error)}`];
  }
  return [...files].flatMap((file) => {
    try {
      copyOne(places, file, files);
      return [];
    } catch (error) {
      return [printableLine(`${file} was not copied: ${messageOf(error)}.`)];
    }
  });
}

/** The git command, run in the root, that lists the files which `copyIgnored` copies. */
export function argsToListCopies(places: Places, patterns: readonly string[]): string[] {
  const options = ["-z", "--full-name", "--others", "--ignored", "--exclude-standard"];
  return ["ls-files", ...options, "--", ...pathspecs(places, patterns)];
}

/** For a `git ls-files` that runs in the root. */
export function pathspecs({ top, root, worktree, cwd }: Places, patterns: readonly string[]): string[] {
  const parts = relative(worktree, cwd).split(sep).filter(Boolean);
  const folders = parts
    .map((_, index) => parts.slice(0, index + 1).join("/"))
    .filter((folder) => !isInside(join(top, folder), root))
    .map((folder) => folder.replace(/[\\*?[]/g, "\\$&"));
  const downwards = patterns.filter((pattern) => !isAbsolute(pattern) && !pattern.split("/").includes(".."));
  return [
    ...patterns.map((pattern) => `:(glob)${pattern}`),
    // A `top` pathspec is not normalised, and one with an escape matches a folder's files only if it says so.
    ...folders.flatMap((folder) =>
      downwards.flatMap((pattern) => ["", "/**"].map((end) => `:(glob,top)${posix.join(folder, pattern + end)}`)),
    ),
  ];
}

function copyOne({ top, worktree }: Places, file: string, all: ReadonlySet<string>): void {
  const [from, to] = [join(top, file), join(worktree, file)];
  const stats = lstatSync(from);
  if (stats.isDirectory()) throw new Error("it is a repository of its own");
  makeFolders(worktree, file);
  const target = stats.isSymbolicLink() ? linkTarget(top, from, all) : undefined;
  if (lstatSync(to, { throwIfNoEntry: false })) assertCopied(from, to, target);
  else if (target === undefined) copyWhole(from, to);
  else symlinkSync(target, to);
}

/** A hook, or an earlier try, may have copied it already. `target` is what a link should point at. */
function assertCopied(from: string, to: string, target: string | undefined): void {
  const there = lstatSync(to);
  const isSame = there.isSymbolicLink()
    ? readlinkSync(to) === target
    : there.isFile() && target === undefined && readFileSync(to).equals(readFileSync(from));
  if (!isSame) throw new Error("the worktree has another file of that name");
}

/** A copy that is cut short never has the file's name. */
function copyWhole(from: string, to: string): void {
  const partial = join(dirname(to), ".intercom-copy");
  rmSync(partial, { force: true });
  copyFileSync(from, partial, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  renameSync(partial, to);
}

/** A link to a file that is also copied points at the copy. Any other link still points at its original target. */
function linkTarget(top: string, from: string, all: ReadonlySet<string>): string {
  const target = resolve(dirname(from), readlinkSync(from));
  return all.has(relative(top, target)) ? relative(dirname(from), target) : target;
}

/**
 * Creates the file's parent folders in the worktree. The base commit may have a symbolic link where the source checkout
 * has a folder, so this refuses to go through anything but a real folder.
 */
function makeFolders(worktree: string, file: string): void {
  let folder = worktree;
  for (const part of file.split("/").slice(0, -1)) {
    folder = join(folder, part);
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (stats === undefined) mkdirSync(folder);
    else if (!stats.isDirectory()) throw new Error(`${folder} is not a folder`);
  }
}
