// What is at a worktree's path. A folder alone proves nothing: a checkout may have been cut short.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPathIfExists } from "../base/paths.ts";
import type { RegisteredTree } from "./git.ts";
import { registeredTrees } from "./registered-tree.ts";

export type WorktreeFolder =
  /** It has no files. Git may still have a record of it. */
  | { readonly kind: "missing"; readonly tree: RegisteredTree | undefined }
  /** `partial`: its checkout did not finish. `unlinked`: its `.git` file doesn't lead to git's record of it. */
  | { readonly kind: "whole" | "partial" | "unlinked"; readonly tree: RegisteredTree }
  /** Something is there that the repository has no record of. */
  | { readonly kind: "foreign" };

export function inspectFolder(repository: string, path: string): WorktreeFolder {
  const tree = registeredTrees(repository).get(path.normalize());
  if (!existsSync(path)) return { kind: "missing", tree };
  if (!statSync(path).isDirectory()) return { kind: "foreign" };
  const names = readdirSync(path);
  if (names.length === 0) return { kind: "missing", tree };
  if (tree === undefined) return { kind: "foreign" };
  // Git writes the index last.
  const hasIndex = existsSync(join(tree.gitDir, "index"));
  if (!hasIndex && names.join() === ".git" && hasGitFile(path)) return { kind: "missing", tree };
  if (!isLinked(tree)) return { kind: "unlinked", tree };
  return { kind: hasIndex ? "whole" : "partial", tree };
}

function hasGitFile(path: string): boolean {
  return lstatSync(join(path, ".git"), { throwIfNoEntry: false })?.isFile() ?? false;
}

function isLinked({ path, gitDir }: RegisteredTree): boolean {
  const named = hasGitFile(path) && /^gitdir: (.*)/s.exec(readFileSync(join(path, ".git"), "utf8").trimEnd())?.[1];
  return !!named && realPathIfExists(resolve(path, named)) === realPathIfExists(gitDir);
}
