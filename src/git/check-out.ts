// Writes the files of a worktree that git has registered. It can be done again after it was cut short.
import { cpSync, existsSync, lstatSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { plural } from "../base/text.ts";
import { entries, type GitOptions, git, type RegisteredTree } from "./git.ts";

export const CHECKOUT_TIMEOUT_MS = 10 * 60_000;

/** `root` is a folder of the user's own checkout. No other git may be writing to the worktree. */
export async function checkOut(
  runtime: Runtime,
  root: string,
  tree: RegisteredTree,
  options: GitOptions,
): Promise<void> {
  await copyGitCryptKeys(runtime, root, tree);
  rmSync(join(tree.gitDir, "index.lock"), { force: true });
  // Unlike `reset`, this locks no branch, so a kill leaves no lock outside the worktree's own git folder.
  const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
  await git(runtime, tree, args, { ...options, timeoutMs: CHECKOUT_TIMEOUT_MS }).catch((error: unknown) => {
    if (!hasCode(error, "wrong_state")) throw error;
    throw error.with({
      message: `The files of ${tree.path} could not be checked out. ${error.message}`,
      hint: "Mend what git names, or start the worker without a worktree. If it names a filter, that filter must be installed and work in a new worktree: `git config --get-regexp ^filter` lists them.",
    });
  });
}

/** git-crypt looks for its keys in each checkout's own git folder, so its filter would fail in a new worktree. */
export async function copyGitCryptKeys(runtime: Runtime, root: string, { gitDir }: RegisteredTree): Promise<void> {
  const own = (await git(runtime, root, ["rev-parse", "--absolute-git-dir"])).slice(0, -1);
  const keys = join(own, "git-crypt");
  if (existsSync(keys)) cpSync(keys, join(gitDir, "git-crypt"), { recursive: true, dereference: true });
}

/** The files of an unfinished checkout that differ from its commit's, or that it lacks. An empty one has nothing to lose. */
export async function strayFiles(
  runtime: Runtime,
  tree: RegisteredTree,
  which: readonly ("--modified" | "--others")[],
): Promise<string[]> {
  const scratch = mkdtempSync(join(tree.gitDir, "index-"));
  const options = { env: { GIT_INDEX_FILE: join(scratch, "index") }, timeoutMs: CHECKOUT_TIMEOUT_MS };
  try {
    await git(runtime, tree, ["read-tree", "HEAD"], options);
    const listed = await git(runtime, tree, ["ls-files", "-z", "--exclude-standard", ...which], options);
    return entries(listed).filter((file) => existsSync(join(tree.path, file)) && lstatSync(join(tree.path, file)).size);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Copies the files that finishing the checkout will replace: nothing tells a half-written file from an edited one. */
export async function saveChangedFiles(runtime: Runtime, tree: RegisteredTree): Promise<string[]> {
  const files = await strayFiles(runtime, tree, ["--modified"]);
  if (files.length === 0) return [];
  const folder = mkdtempSync(join(tree.gitDir, "replaced-"));
  for (const file of files) cpSync(join(tree.path, file), join(folder, file), { recursive: true });
  return [`Finishing the checkout replaced ${plural(files.length, "half-written or edited file")}. See ${folder}.`];
}
