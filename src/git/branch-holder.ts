// Which checkout has a branch, and whether git is in the middle of something there.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { pollUntil } from "../base/wait.ts";
import { CheckoutBusy } from "./checkout-busy.ts";
import { entries, gitFailure, gitResult, type RegisteredTree, withoutHooks } from "./git.ts";
import { registeredTrees } from "./registered-tree.ts";
import { decoded, steadyGit, steadyGitResult } from "./steady-git.ts";

/** An editor's `git status` holds the index's lock for a moment. */
const LOCK_WAIT_MS = 1000;

/** The file or folder by which git remembers each operation. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase or `git am`",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick or revert",
  BISECT_LOG: "bisect",
} as const;

/** The files in which a rebase or a bisect names the branches that it will return to or move. */
const BRANCH_NOTES = ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];

export interface Branch {
  readonly repository: string;
  /** The full name, after any symbolic refs. */
  readonly ref: string;
}

/** For commands that need no checkout. */
export function withoutCheckout(repository: string): RegisteredTree {
  return { path: repository, gitDir: repository, repository };
}

/** A branch that doesn't exist stands for itself. */
export async function resolveBranch(runtime: Runtime, repository: string, name: string): Promise<Branch> {
  const ref = `refs/heads/${name}`;
  const { code, stdout } = await steadyGitResult(runtime, withoutCheckout(repository), ["symbolic-ref", "-q", ref]);
  return { repository, ref: code === 0 ? decoded(stdout).slice(0, -1) : ref };
}

/** Undefined if the repository has no such commit or branch. */
export async function findCommit(runtime: Runtime, repository: string, revision: string): Promise<string | undefined> {
  const args = ["rev-parse", "--quiet", "--verify", `${revision}^{commit}`];
  const { code, stdout, stderr } = await steadyGitResult(runtime, withoutCheckout(repository), args);
  if (code !== 0 && code !== 1) throw gitFailure(args, stderr);
  return code === 0 ? stdout.trim() : undefined;
}

export async function branchHolds(runtime: Runtime, { repository, ref }: Branch, commit: string): Promise<boolean> {
  const args = ["merge-base", "--is-ancestor", commit, ref];
  const { code, stderr } = await steadyGitResult(runtime, withoutCheckout(repository), args);
  if (code === 0 || code === 1) return code === 0;
  const found = await Promise.all([commit, ref].map((name) => findCommit(runtime, repository, name)));
  if (found.includes(undefined)) return false;
  throw gitFailure(args, stderr);
}

/**
 * The checkout that is on the branch, if any. Its `path` is as git lists it: see `located`.
 * Throws `CheckoutBusy` if the branch may not be moved now.
 */
export async function holderOf(runtime: Runtime, { repository, ref }: Branch): Promise<RegisteredTree | undefined> {
  const listing = await steadyGit(runtime, withoutCheckout(repository), ["worktree", "list", "--porcelain", "-z"]);
  const linked = registeredTrees(repository);
  const name = ref.replace(/^refs\/heads\//, "");
  const holders = entries(decoded(listing), "\0\0").flatMap((block, index) => {
    const lines = entries(block);
    const path = join(lines[0]?.slice("worktree ".length) ?? "");
    const isOnBranch = lines.includes(`branch ${ref}`);
    const tree = index === 0 ? { path, gitDir: repository, repository } : linked.get(path.normalize());
    if (tree === undefined && isOnBranch) throw unreachable(name, path);
    if (tree === undefined) return [];
    if (isOnBranch || isNotedIn(tree.gitDir, ref)) assertNoOperation(tree);
    return isOnBranch ? { ...tree, path } : [];
  });
  if (holders.length > 1) {
    const paths = holders.map(({ path }) => path);
    throw new CheckoutBusy(`${name} is checked out in several places.`, "Switch all but one to another branch.", paths);
  }
  return holders[0];
}

/** Whether a rebase or a bisect in a checkout concerns the branch. Git lists such a checkout as detached. */
export function isNotedIn(gitDir: string, ref: string): boolean {
  const noted = BRANCH_NOTES.flatMap((note) => linesOf(join(gitDir, note)));
  return noted.includes(ref) || noted.includes(ref.replace(/^refs\/heads\//, ""));
}

/**
 * The checkout with its real folder. Git can't list that for a main checkout whose git folder is elsewhere, as a
 * submodule's is, so it is also looked for at `near`.
 */
export async function located(runtime: Runtime, tree: RegisteredTree, near: string): Promise<RegisteredTree> {
  const found = await findCheckout(runtime, tree, near);
  if (found === undefined) throw unreachable("The target branch", tree.path);
  return found;
}

/** The checkout at `path`, or undefined if the repository no longer has one there. */
export async function checkoutAt(
  runtime: Runtime,
  repository: string,
  path: string,
): Promise<RegisteredTree | undefined> {
  const tree = registeredTrees(repository).get(path.normalize()) ?? { path, gitDir: repository, repository };
  return findCheckout(runtime, tree, path);
}

async function findCheckout(runtime: Runtime, tree: RegisteredTree, near: string): Promise<RegisteredTree | undefined> {
  if (tree.gitDir !== tree.repository) return existsSync(join(tree.path, ".git")) ? tree : undefined;
  for (const folder of new Set([near, tree.path])) {
    const args = ["rev-parse", "--absolute-git-dir", "--show-toplevel"];
    const { code, stdout } = await gitResult(withoutHooks(runtime), folder, args);
    const [gitDir = "", ...top] = stdout.slice(0, -1).split("\n");
    if (code === 0 && realpathSync.native(gitDir) === tree.repository) return { ...tree, path: join(top.join("\n")) };
  }
  return undefined;
}

export function assertNoOperation({ path, gitDir }: RegisteredTree): void {
  const [, operation] = Object.entries(OPERATIONS).find(([mark]) => existsSync(join(gitDir, mark))) ?? [];
  if (operation) throw new CheckoutBusy(`A ${operation} is under way in ${path}.`, "Finish it or abort it first.");
}

/** The lock files that a move of the branch takes, and that exist now. */
export function locksOn({ repository, ref }: Branch, tree: RegisteredTree | undefined): string[] {
  const gitDir = tree?.gitDir ?? repository;
  const locks = [join(repository, `${ref}.lock`), join(gitDir, "HEAD.lock"), join(gitDir, "index.lock")];
  return locks.filter((lock) => existsSync(lock));
}

/** Waits a moment for git's locks to go, and returns those that stay. */
export async function lastingLocks(look: () => string[]): Promise<string[]> {
  return (await pollUntil(() => (look().length === 0 ? [] : undefined), LOCK_WAIT_MS)) ?? look();
}

export async function assertIndexUnlocked({ gitDir }: RegisteredTree): Promise<void> {
  const locks = await lastingLocks(() => [join(gitDir, "index.lock")].filter((lock) => existsSync(lock)));
  if (locks.length > 0) throw lockedByGit(locks);
}

/** A lock file doesn't say who made it, so Intercom never deletes one. */
export function lockedByGit(locks: readonly string[]): CheckoutBusy {
  const hint = "Let the git command that is running there finish. If none is, one was killed: delete its lock files.";
  return new CheckoutBusy("Git has locked the checkout or its branch.", hint, locks);
}

function unreachable(branch: string, path: string): CheckoutBusy {
  return new CheckoutBusy(
    `${branch} is checked out at ${path}, but no checkout is found there.`,
    "If it has moved, run `git worktree repair` in it, or merge from there. If it is gone, run `git worktree prune`.",
  );
}

function linesOf(file: string): string[] {
  try {
    return entries(readFileSync(file, "utf8"), "\n");
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw error;
  }
}
