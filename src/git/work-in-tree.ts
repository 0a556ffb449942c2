// Reads what a worker has in its worktree, and commits it or begins a merge there on its behalf.
import { existsSync, lstatSync, type Stats } from "node:fs";
import { join } from "node:path";
import { hasCode, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { MERGE_TIMEOUT_MS } from "./build-merge.ts";
import { entries, git, gitFailure, gitResult, type RegisteredTree } from "./git.ts";
import { forCommitting, ownIdentity, withAnIdentity, withSettings } from "./merge-settings.ts";
import { commitOf } from "./repository.ts";

export interface WorkInTree {
  /** Undefined on a branch that has no commit. */
  readonly head: string | undefined;
  /** Tracked files that differ from `head`, the unmerged ones included. */
  readonly changed: readonly string[];
  readonly unmerged: readonly string[];
  readonly untracked: readonly string[];
  /** Submodules with uncommitted files, and other repositories. A commit here would leave their files out. */
  readonly nested: readonly string[];
  /** Untracked files that are no part of the work. */
  readonly placeholders: readonly string[];
  /** When the merge that is under way began. */
  readonly mergingSinceMs: number | undefined;
  /** A command that has stopped between two commits, so that `head` holds only a part of the work. */
  readonly stoppedIn: string | undefined;
}

/** How many fields come before the path, in each kind of line that `git status --porcelain=v2` prints. */
const FIELDS: Readonly<Record<string, number>> = { "1": 8, u: 10, "?": 1, "#": 2 };

const STOPPED_COMMANDS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  sequencer: "cherry-pick or revert",
  BISECT_LOG: "bisect",
} as const;

export async function readWork(runtime: Runtime, tree: RegisteredTree): Promise<WorkInTree> {
  const options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
  const output = await git(runtime, tree, ["status", ...options, "--untracked-files=all", "--ignore-submodules=none"]);
  const rows = entries(output).map((row) => {
    const words = row.split(" ");
    const [kind = "", label, submodule = ""] = words;
    return { kind, label, submodule, path: words.slice(FIELDS[kind]).join(" ") };
  });
  const tracked = rows.filter(({ kind }) => kind === "1" || kind === "u");
  const others = rows.filter(({ kind }) => kind === "?").map(({ path }) => path);
  const placeholders = others.filter((path) => isPlaceholder(statsOf(join(tree.path, path))));
  const head = rows.find(({ kind, label }) => kind === "#" && label === "branch.oid")?.path;
  return {
    head: head === "(initial)" ? undefined : head,
    changed: tracked.map(({ path }) => path),
    unmerged: tracked.filter(({ kind }) => kind === "u").map(({ path }) => path),
    untracked: others.filter((path) => !placeholders.includes(path)),
    nested: [
      ...tracked.filter(({ submodule }) => /^S.(M.|.U)$/.test(submodule)).map(({ path }) => path),
      ...others.filter((path) => path.endsWith("/")),
    ],
    placeholders,
    mergingSinceMs: statsOf(join(tree.gitDir, "MERGE_HEAD"))?.mtimeMs,
    stoppedIn: Object.entries(STOPPED_COMMANDS).find(([file]) => existsSync(join(tree.gitDir, file)))?.[1],
  };
}

/** Commits all that git doesn't ignore, which completes a merge that is under way. Returns the files that it holds. */
export async function commitAll(
  runtime: Runtime,
  tree: RegisteredTree,
  { placeholders, mergingSinceMs }: WorkInTree,
  message: string,
): Promise<{ head: string; files: string[] }> {
  const timeoutMs = MERGE_TIMEOUT_MS;
  const pathspecs = [".", ...placeholders.map((path) => `:(exclude,literal)${path}`)].join("\0");
  const add = ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
  await git(runtime, tree, add, { input: pathspecs, timeoutMs });
  const staged = ["diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none", "HEAD", "--"];
  const files = entries(await git(runtime, tree, staged));
  if (files.length > 0 || mergingSinceMs !== undefined) {
    const commit = ["commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-"];
    const plain = withSettings(forCommitting(runtime), { "rerere.enabled": "false" });
    await withAnIdentity(runtime, tree, (env) => git(plain, tree, commit, { input: message, env, timeoutMs })).catch(
      (error: unknown) => {
        throw hasCode(error, "wrong_state")
          ? error.with({ message: `${error.message} The files stay staged.` })
          : error;
      },
    );
  }
  return { head: await commitOf(runtime, tree, "HEAD"), files };
}

/** Merges `commit` into the worktree's files and index, and leaves the commit to the author. */
export async function beginMerge(runtime: Runtime, tree: RegisteredTree, commit: string): Promise<void> {
  const settings = { "rerere.enabled": "false", "submodule.recurse": "false" };
  const plain = withSettings(forCommitting(runtime), settings);
  const options = ["--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-verify-signatures"];
  const args = ["merge", "--quiet", ...options, commit];
  // Git asks for an identity even though it commits nothing.
  const { stderr } = await gitResult(plain, tree, args, { env: ownIdentity("COMMITTER"), timeoutMs: MERGE_TIMEOUT_MS });
  if (!existsSync(join(tree.gitDir, "MERGE_HEAD"))) throw gitFailure(args, stderr.trim() || "it began no merge");
}

/** Undefined if nothing is there. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCodeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** While an agent's sandbox runs a command, an empty, read-only file stands at each path that it protects. */
export function isPlaceholder(stats: Stats | undefined): boolean {
  return stats?.isFile() === true && stats.size === 0 && (stats.mode & 0o222) === 0;
}
