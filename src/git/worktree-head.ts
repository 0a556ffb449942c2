// Where a worker's commits are now. It may have renamed or left its branch, and its folder may be gone.
import type { Runtime } from "../base/runtime.ts";
import { entries, git, gitResult } from "./git.ts";
import { registeredTrees } from "./registered-tree.ts";
import { type Checkout, commitOf, hasBranch } from "./repository.ts";
import type { Worktree } from "./types.ts";

export interface Head {
  /** Null for a detached HEAD. */
  readonly branch: string | null;
  readonly commit: string;
}

const BRANCHES = "refs/heads/";

/** From git's record of the worktree or, without that, from its branch. Undefined if neither is left. */
export async function headOf(
  runtime: Runtime,
  project: Checkout,
  worktree: Worktree,
  madeMs: number,
): Promise<Head | undefined> {
  const registered = await registeredHead(runtime, project, worktree.path);
  if (registered) return registered;
  if (worktree.detached) return { branch: null, commit: worktree.base };
  const branch = await nameNow(runtime, project, worktree.branch, madeMs);
  return branch === undefined ? undefined : { branch, commit: await commitOf(runtime, project.top, BRANCHES + branch) };
}

/** The name that a branch has now, going by git's log of renames since `sinceMs`. Undefined if it was deleted. */
export async function nameNow(
  runtime: Runtime,
  { top }: Checkout,
  branch: string,
  sinceMs: number,
): Promise<string | undefined> {
  if (await hasBranch(runtime, top, branch)) return branch;
  const filter = ["--fixed-strings", `--grep-reflog=renamed ${BRANCHES}${branch} to `];
  const format = ["--no-show-signature", "--date=unix", "--format=%gD"];
  const log = await git(runtime, top, ["log", "--walk-reflogs", "--branches", ...filter, ...format]);
  // A branch's log moves with it, so the entry is found under the latest name, as `name@{seconds}`.
  const renames = entries(log, "\n").map((line) => /^(?:refs\/heads\/)?(.+)@\{(\d+)\}$/.exec(line));
  return renames.find((rename) => Number(rename?.[2]) >= Math.floor(sinceMs / 1000))?.[1];
}

async function registeredHead(
  runtime: Runtime,
  { top, repository }: Checkout,
  path: string,
): Promise<Head | undefined> {
  const tree = registeredTrees(repository).get(path.normalize());
  if (tree === undefined) return undefined;
  // The folder may be gone, so git runs in the project's.
  const place = { ...tree, path: top };
  const [commit, ref] = await Promise.all([
    gitResult(runtime, place, ["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]),
    gitResult(runtime, place, ["symbolic-ref", "--quiet", "HEAD"]),
  ]);
  if (commit.code !== 0) return undefined;
  return { branch: ref.code === 0 ? ref.stdout.slice(BRANCHES.length, -1) : null, commit: commit.stdout.trim() };
}
