// Makes a planned worktree. Each step looks at what is there first, so the whole can be done again after a crash.
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { recordingPath, recordPresence } from "../base/journal.ts";
import type { Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { checkOut, saveChangedFiles } from "./check-out.ts";
import { copyIgnored } from "./copy-ignored.ts";
import { type GitOptions, git, type RegisteredTree, withoutHooks } from "./git.ts";
import { runPostCheckout } from "./post-checkout.ts";
import { projectCheckout } from "./project-checkout.ts";
import { registeredTree } from "./registered-tree.ts";
import { hasBranch } from "./repository.ts";
import type { Worktree } from "./types.ts";
import { inspectFolder, type WorktreeFolder } from "./worktree-folder.ts";
import { assertNoCommittedLink, makeWorktreesFolder } from "./worktrees-folder.ts";

export interface MakeOptions extends Pick<GitOptions, "signal" | "onSpawn"> {
  /** The worker's folder in the worktree, which may have ignored files of its own to copy. */
  readonly cwd?: string;
  /** For an agent's request, as a sandboxed agent could have written the hooks. */
  readonly skipHooks?: boolean;
  /** Git fails when two worktrees are added to one repository at once, so that step runs under the caller's lock. */
  readonly locked?: <T>(work: () => Promise<T>) => Promise<T>;
}

/**
 * Registers the worktree, checks it out, runs the post-checkout hook and copies ignored files. A branch that exists is
 * used as it is, and `base` is only for one that doesn't. Returns warnings.
 */
export async function ensureWorktree(
  given: Runtime,
  root: string,
  worktree: Worktree,
  copy: readonly string[],
  { cwd = worktree.path, skipHooks = false, locked = (work) => work(), ...options }: MakeOptions = {},
): Promise<string[]> {
  const runtime = skipHooks ? withoutHooks(given) : given;
  const { path } = worktree;
  const { top, repository } = await projectCheckout(runtime, root);
  await assertNoCommittedLink(runtime, root);
  const folder = inspectFolder(repository, path);
  assertUsable(folder, path);
  const saved = folder.kind === "missing" && folder.tree ? saveSubmodules(folder.tree) : [];
  if (folder.kind === "missing") await locked(() => register(runtime, root, worktree, folder.tree, options));
  const tree = registeredTree(repository, path);
  const replaced = folder.kind === "partial" ? await saveChangedFiles(runtime, tree) : [];
  if (folder.kind !== "whole") await checkOut(runtime, root, tree, options);
  return [
    ...saved,
    ...replaced,
    ...(await runPostCheckout(given, root, tree, { skip: skipHooks, signal: options.signal })),
    ...(await copyIgnored(runtime, { top, root, worktree: path, cwd }, copy)),
  ];
}

/** Refuses a path at which no worktree can be made or finished without putting somebody's files at risk. */
export function assertUsable(folder: WorktreeFolder, path: string): void {
  if (folder.kind === "foreign") {
    throw new IntercomError("wrong_state", `${path} is not a worktree of the team's repository.`, {
      hint: `If it has been moved there, run \`git worktree repair ${shellWord(path)}\`. If not, move it away, and the worktree is made again.`,
    });
  }
  if (folder.kind === "unlinked") {
    throw new IntercomError(
      "wrong_state",
      `The .git file of ${path} is missing, or no longer leads to its repository.`,
      {
        hint: "Run `git worktree repair` in the team's root, then try again.",
      },
    );
  }
  if (folder.kind === "missing" && folder.tree && isLockedByUser(folder.tree)) {
    throw new IntercomError(
      "wrong_state",
      `${path} is missing, but is locked in git, as for a disk that is unplugged.`,
      {
        hint: `Bring it back, or run \`git worktree unlock ${shellWord(path)}\` to have it made again.`,
      },
    );
  }
}

/** Git itself locks a worktree while it adds it, with this reason. */
export function isLockedByUser({ gitDir }: RegisteredTree): boolean {
  const lock = join(gitDir, "locked");
  if (!existsSync(lock)) return false;
  return existsSync(join(gitDir, "HEAD")) && readFileSync(lock, "utf8").trim() !== "initializing";
}

/** The submodules' repositories are in git's old record of the worktree, and may hold the only copy of a commit. */
function saveSubmodules({ gitDir, repository }: RegisteredTree): string[] {
  if (!existsSync(join(gitDir, "modules"))) return [];
  const folder = mkdtempSync(join(repository, "intercom-submodules-"));
  renameSync(join(gitDir, "modules"), join(folder, "modules"));
  return [`The repositories of its old submodules were moved to ${folder}, with any commits made in them.`];
}

async function register(
  runtime: Runtime,
  root: string,
  { path, branch, base, detached }: Worktree,
  stale: RegisteredTree | undefined,
  { onSpawn }: GitOptions,
): Promise<void> {
  makeWorktreesFolder(dirname(path));
  if (stale) {
    // `git worktree remove` refuses a registration that git did not finish writing.
    rmSync(join(path, ".git"), { force: true });
    rmSync(stale.gitDir, { recursive: true });
  }
  const makesBranch = !detached && !(await hasBranch(runtime, root, branch));
  const existing = detached ? ["--detach", "--", path, base] : ["--", path, branch];
  const what = makesBranch ? ["--no-track", "-b", branch, "--", path, base] : existing;
  try {
    await recordingPath("worktree", path, () =>
      git(runtime, root, ["worktree", "add", "--quiet", "--no-checkout", ...what], { onSpawn }),
    );
  } finally {
    // Git makes the branch first, and keeps it if the rest fails.
    if (makesBranch) recordPresence("branch", branch, false, await hasBranch(runtime, root, branch));
  }
}
