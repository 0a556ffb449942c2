// Git shows no change to an ignored file, so the copies that a worktree was given are compared with their originals.
import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { type Places, pathspecs } from "./copy-ignored.ts";
import { entries, git, type RegisteredTree } from "./git.ts";

/** The worktree's ignored files that match the patterns, and whose content the team's checkout lacks at that path. */
export async function differingCopies(
  runtime: Runtime,
  tree: RegisteredTree,
  places: Places,
  given: readonly string[],
): Promise<string[]> {
  const { top, root } = places;
  const patterns = given
    .map((pattern) => resolve(root, pattern))
    .filter((path) => isInside(top, path))
    .map((path) => relative(root, path) || ".");
  if (patterns.length === 0) return [];
  const ownRoot = join(tree.path, relative(top, root));
  const options = ["-z", "--full-name", "--others", "--ignored", "--exclude-standard"];
  const listed = await git(
    runtime,
    existsSync(ownRoot) ? { ...tree, path: ownRoot } : tree,
    ["ls-files", ...options, "--", ...pathspecs(places, patterns)],
    { env: { GIT_WORK_TREE: tree.path } },
  );
  return entries(listed).filter((file) => differs(join(tree.path, file), join(top, file)));
}

/** A link has no content of its own to lose. */
function differs(copy: string, original: string): boolean {
  const own = lstatSync(copy, { throwIfNoEntry: false });
  if (!own?.isFile()) return false;
  const theirs = existsSync(original) ? statSync(original) : undefined;
  return !theirs?.isFile() || theirs.size !== own.size || !readFileSync(copy).equals(readFileSync(original));
}
