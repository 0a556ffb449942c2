// Builds a merge out of git's objects alone. No checkout, index or branch is touched.
import { IntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { entries, type GitPlace, git, gitFailure, gitResult } from "./git.ts";
import { assertGitCanMerge, forCommitting, SIGNING_TIMEOUT_MS, withAnIdentity } from "./merge-settings.ts";

/** A partial clone may have to fetch what a merge reads. */
export const MERGE_TIMEOUT_MS = 10 * 60_000;

const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

export interface Tip {
  readonly commit: string;
  readonly tree: string;
}

export interface MergedTree {
  /** After a conflict, its files hold markers. */
  readonly tree: string;
  readonly isClean: boolean;
  /** Some conflicts, such as that of a folder renamed two ways, have no path. */
  readonly conflicts: readonly string[];
}

export interface NewCommit {
  readonly tree: string;
  readonly parents: readonly string[];
  readonly message: string;
  readonly signed: boolean;
}

/** The tip of the local branch of exactly this name. The name is never read as a revision or a pattern. */
export async function tipOfBranch(runtime: Runtime, place: GitPlace, branch: string): Promise<Tip | undefined> {
  const ref = `refs/heads/${branch}`;
  const listed = await git(runtime, place, [
    "for-each-ref",
    "--format=%(refname) %(objectname) %(tree) %(symref)",
    ref,
  ]);
  const rows = entries(listed, "\n").map((line) => line.split(" "));
  const [, commit, tree, aliasOf] = rows.find(([name]) => name === ref) ?? [];
  if (aliasOf) {
    const real = aliasOf.replace(/^refs\/heads\//, "");
    throw new IntercomError("invalid_input", printableLine(`${branch} is only another name for ${real}.`), {
      hint: "Name that branch instead.",
    });
  }
  return commit && tree ? { commit, tree } : undefined;
}

/** Git reads the attributes of the checkout at `place`, so that must never be a worker's. */
export async function mergedTree(runtime: Runtime, place: string, ours: string, theirs: string): Promise<MergedTree> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
  const { code, stdout, stderr } = await gitResult(runtime, place, args, { timeoutMs: MERGE_TIMEOUT_MS });
  const [tree = "", ...conflicts] = entries(stdout);
  // Git exits with 1 for a name that it doesn't know, too. Only a conflict comes with a tree.
  if (code <= 1 && OBJECT_ID.test(tree)) return { tree, isClean: code === 0, conflicts };
  await assertGitCanMerge(runtime, place);
  throw gitFailure(args, stderr.trim() || `it ended with ${code}`);
}

/** Both names of a renamed file are listed. */
export async function pathsBetween(
  runtime: Runtime,
  place: GitPlace,
  [from, to]: readonly [string, string],
  options: readonly string[] = [],
): Promise<string[]> {
  const plain = ["-r", "-z", "--name-only", "--no-renames", "--no-textconv", "--ignore-submodules=none"];
  const args = ["diff-tree", ...plain, ...options, from, to, "--"];
  return entries(await git(runtime, place, args, { timeoutMs: MERGE_TIMEOUT_MS }));
}

export async function commitTree(runtime: Runtime, place: GitPlace, commit: NewCommit): Promise<string> {
  const { tree, parents, message, signed } = commit;
  const args = ["commit-tree", ...(signed ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), tree];
  const output = await withAnIdentity(runtime, place, (env) =>
    git(forCommitting(runtime), place, args, { input: message, env, timeoutMs: SIGNING_TIMEOUT_MS }),
  );
  return output.trim();
}

/** Keeps a worker's commit from being collected, whatever becomes of its branch. */
export async function pinCommit(runtime: Runtime, place: GitPlace, workerId: string, commit: string): Promise<void> {
  await git(runtime, place, ["update-ref", pinOf(workerId, commit), commit]);
}

export function pinOf(workerId: string, commit: string): string {
  return `refs/intercom/${workerId}/${commit}`;
}
