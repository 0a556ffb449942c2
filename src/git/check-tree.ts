// The detached worktree in which merges are checked. It is reused, so that ignored files such as installed packages
// stay. All else in it is Intercom's to overwrite, and whatever is wrong with it is mended by making it again.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { MERGE_TIMEOUT_MS } from "./build-merge.ts";
import { copyGitCryptKeys } from "./check-out.ts";
import { entries, git, type RegisteredTree, withoutHooks } from "./git.ts";
import { withSettings } from "./merge-settings.ts";
import { registeredTree, registeredTrees } from "./registered-tree.ts";
import { deleteFolder } from "./remove-worktree.ts";
import type { Checkout } from "./repository.ts";
import { inspectFolder } from "./worktree-folder.ts";

/** The whole tree is checked out, and git sees every change to it, whatever the user's checkout is set to do. */
const WHOLE_AND_WATCHED = {
  "core.sparseCheckout": "false",
  "core.ignoreStat": "false",
  "core.untrackedCache": "false",
  "diff.autoRefreshIndex": "true",
  "submodule.recurse": "false",
};

/** Puts the commit into the worktree that is there. Undefined if there is none that can be relied on. */
export async function reuseCheckTree(
  runtime: Runtime,
  repository: string,
  path: string,
  commit: string,
  signal: AbortSignal | undefined,
): Promise<RegisteredTree | undefined> {
  const folder = inspectFolder(repository, path);
  if (folder.kind !== "whole") return undefined;
  const { tree } = folder;
  try {
    const [, isWatched] = await Promise.all([fillCheckTree(runtime, tree, commit, signal), hidesNoFile(runtime, tree)]);
    if (!isWatched) return undefined;
    // A checkout leaves a filled submodule as it is.
    const isStale = existsSync(join(path, ".gitmodules")) && (await changedSince(runtime, tree, commit)).length > 0;
    return isStale ? undefined : tree;
  } catch (error) {
    if (hasCode(error, "wrong_state")) return undefined;
    throw error;
  }
}

/** Replaces whatever is there with an empty worktree. The caller holds the lock on the repository's worktrees. */
export async function makeCheckTree(
  runtime: Runtime,
  { top, repository }: Checkout,
  path: string,
  commit: string,
): Promise<RegisteredTree> {
  const old = registeredTrees(repository).get(path.normalize());
  if (old) rmSync(old.gitDir, { recursive: true, force: true });
  await deleteFolder(path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const args = ["worktree", "add", "--quiet", "--detach", "--no-checkout", path, commit];
  await git(withSettings(withoutHooks(runtime), WHOLE_AND_WATCHED), top, args);
  const tree = registeredTree(repository, path);
  await copyGitCryptKeys(runtime, top, tree);
  return tree;
}

export async function fillCheckTree(
  runtime: Runtime,
  tree: RegisteredTree,
  commit: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const whole = withSettings(runtime, WHOLE_AND_WATCHED);
  const options = { timeoutMs: MERGE_TIMEOUT_MS, signal };
  await git(whole, tree, ["checkout", "--quiet", "--force", "--detach", commit, "--"], options);
  await git(whole, tree, ["clean", "-ffdq"], options);
}

/** Deletes the ignored files that match, so that they can be copied afresh. The patterns are relative to `folder`. */
export async function deleteIgnored(
  runtime: Runtime,
  tree: RegisteredTree,
  folder: string,
  patterns: readonly string[],
): Promise<void> {
  if (patterns.length === 0) return;
  const prefix = folder.replace(/[\\*?[]/g, "\\$&");
  const pathspecs = patterns.map((pattern) => `:(glob)${prefix && `${prefix}/`}${pattern}`);
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...pathspecs];
  for (const file of entries(await git(runtime, tree, args))) await deleteFolder(join(tree.path, file));
}

/** The tracked files that are no longer as the commit has them, even if the change was staged or committed. */
export async function changedSince(runtime: Runtime, tree: RegisteredTree, commit: string): Promise<string[]> {
  const options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff", "--no-textconv"];
  const args = ["diff", ...options, "--ignore-submodules=untracked", commit, "--"];
  const output = await git(withSettings(runtime, WHOLE_AND_WATCHED), tree, args, { timeoutMs: MERGE_TIMEOUT_MS });
  const changed: string[] = [];
  for (const [, before, after, blob, path = ""] of output.matchAll(/:(\d+) (\d+) (\w+) \w+ \w+\0([^\0]+)\0/g)) {
    // Git shows a file as changed from the start if it was committed with line ends that its attributes now forbid.
    const mayBeSame = changed.length === 0 && before === after && before?.startsWith("100");
    const bytes = mayBeSame && (await git(runtime, tree, ["hash-object", "--no-filters", "--", path])).trim();
    if (bytes !== blob) changed.push(path);
  }
  return changed;
}

/** A file that is marked `assume-unchanged` or `skip-worktree` may not be the commit's, even after a checkout. */
function hidesNoFile(runtime: Runtime, tree: RegisteredTree): Promise<boolean> {
  return git(withSettings(runtime, WHOLE_AND_WATCHED), tree, ["ls-files", "-v", "-z"]).then(
    (listed) => !/(^|\0)[^H]/.test(listed),
    () => false,
  );
}
