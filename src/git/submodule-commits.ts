// A worktree's submodules keep their repositories in its git folder, so their commits go when that does.
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { entries, git, type RegisteredTree } from "./git.ts";
import { SUBMODULE_MODE } from "./unsaved-work.ts";

/** A glob, as the stash may not exist. */
const LOCAL_TIPS = ["HEAD", "--branches", "--glob=refs/stas[h]"];

/**
 * The name of a submodule that has commits or a stash that none of its remotes has. It needs no checked-out files.
 * What the `bases` record for their submodules came from elsewhere, even if no remote branch shows it.
 */
export async function submoduleWithOwnCommits(
  runtime: Runtime,
  tree: RegisteredTree,
  bases: readonly string[],
): Promise<string | undefined> {
  const modules = join(tree.gitDir, "modules");
  const gitDirs = existsSync(modules) ? repositoriesUnder(modules) : [];
  if (gitDirs.length === 0) return undefined;
  const recorded = await recordedCommits(runtime, { ...tree, path: tree.gitDir }, bases);
  for (const gitDir of gitDirs) {
    const submodule = { path: gitDir, gitDir, repository: gitDir };
    const revisions = (...args: string[]): Promise<string> =>
      git(runtime, submodule, ["rev-list", "--ignore-missing", ...args, "--"]);
    const name = relative(modules, gitDir);
    if (await revisions("--max-count=1", ...LOCAL_TIPS, "--not", "--remotes", ...recorded)) return name;
    const ownBases = recorded.length === 0 ? [] : entries(await revisions("--no-walk", ...recorded), "\n");
    const inner = await submoduleWithOwnCommits(runtime, submodule, ownBases);
    if (inner !== undefined) return join(name, inner);
  }
  return undefined;
}

/** A submodule's name can have slashes. */
function repositoriesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(folder, name))
    .flatMap((path) => (existsSync(join(path, "HEAD")) ? path : repositoriesUnder(path)));
}

async function recordedCommits(runtime: Runtime, tree: RegisteredTree, bases: readonly string[]): Promise<string[]> {
  const listings = await Promise.all(bases.map((base) => git(runtime, tree, ["ls-tree", "-r", "-d", "-z", base])));
  return listings
    .flatMap((listing) => entries(listing))
    .map((entry) => entry.split(/[ \t]/, 3))
    .flatMap(([mode, , commit]) => (mode === SUBMODULE_MODE && commit ? commit : []));
}
