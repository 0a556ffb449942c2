import { constants, copyFileSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { entries, git } from "./git.ts";

interface Places {
  /** The top of the checkout to copy from. */
  readonly top: string;
  /** The folder in that checkout to which the patterns are relative. */
  readonly root: string;
  readonly worktree: string;
}

/**
 * Copies the ignored files that match the patterns, and returns a warning for each one that it couldn't copy. Git lists
 * the files, so nothing outside the repository or behind a symbolic link is read.
 */
export async function copyIgnored(runtime: Runtime, places: Places, patterns: readonly string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  const options = ["-z", "--full-name", "--others", "--ignored", "--exclude-standard"];
  let files: Set<string>;
  try {
    const listed = await git(runtime, places.root, [
      "ls-files",
      ...options,
      "--",
      ...patterns.map((p) => `:(glob)${p}`),
    ]);
    files = new Set(entries(listed));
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

function copyOne({ top, worktree }: Places, file: string, all: ReadonlySet<string>): void {
  const [from, to] = [join(top, file), join(worktree, file)];
  const stats = lstatSync(from);
  if (stats.isDirectory()) throw new Error("it is a repository of its own");
  makeFolders(worktree, file);
  if (stats.isSymbolicLink()) symlinkSync(linkTarget(top, from, all), to);
  else copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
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
