import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { IntercomError, systemCodeOf } from "../base/errors.ts";
import type { RegisteredTree } from "./git.ts";

/** A repository's linked worktrees by path, from its own records. A worktree is listed even if its folder is gone. */
export function registeredTrees(repository: string): Map<string, RegisteredTree> {
  const folder = join(repository, "worktrees");
  const trees = (unlessMissing(() => readdirSync(folder)) ?? []).flatMap((name) => {
    const gitDir = join(folder, name);
    const gitFile = unlessMissing(() => readFileSync(join(gitDir, "gitdir"), "utf8").trim());
    return gitFile ? { path: dirname(resolve(gitDir, gitFile)).normalize(), gitDir, repository } : [];
  });
  return new Map(trees.map((tree) => [tree.path, tree]));
}

/** The way to run git on a worker's worktree. */
export function registeredTree(repository: string, path: string): RegisteredTree {
  const tree = registeredTrees(repository).get(path.normalize());
  if (tree) return tree;
  throw new IntercomError("wrong_state", `${path} is no longer a git worktree.`, {
    hint: "If you have moved it or its repository, move it back and run `git worktree repair`.",
  });
}

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT" || systemCodeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}
