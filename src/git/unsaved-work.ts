// Finds work in a worktree's files that no commit holds, and that deleting the folder would lose.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { describeFiles } from "./account.ts";
import { entries, git, type RegisteredTree } from "./git.ts";
import { isPlaceholder, statsOf } from "./work-in-tree.ts";

export const SUBMODULE_MODE = "160000";

/** What git keeps in its own folder for an operation that has stopped. It can hold stashed changes. */
const UNDER_WAY = { "rebase-merge": "rebase", "rebase-apply": "rebase", MERGE_AUTOSTASH: "merge" } as const;

/**
 * Describes the first such work as a sentence, including what `git status` doesn't show. For a submodule, `folder` is
 * where it lies in the worktree.
 */
export async function unsavedWorkIn(runtime: Runtime, tree: RegisteredTree, folder = ""): Promise<string | undefined> {
  const subject = folder === "" ? "It" : `Its submodule ${folder}`;
  const list = async (command: string, ...options: string[]): Promise<string[]> =>
    entries(await git(runtime, tree, [command, "-z", ...options]));
  const isPresent = (file: string): boolean => statsOf(join(tree.path, file)) !== undefined;

  const [, operation] = Object.entries(UNDER_WAY).find(([name]) => existsSync(join(tree.gitDir, name))) ?? [];
  if (operation) return `${subject} is in the middle of a ${operation}. Finish or abort that first.`;
  if (statsOf(join(tree.path, ".git"))?.isDirectory()) {
    return `${subject} has a repository of its own in .git, which would go with it.`;
  }

  // Git would enter a submodule through its `.git` file, which a worker can write. They are searched below instead.
  const changed = (await list("status", "--porcelain", "--no-renames", "-uall", "--ignore-submodules=dirty"))
    .filter((entry) => !entry.startsWith("??") || !isPlaceholder(statsOf(join(tree.path, entry.slice(3)))))
    .map((entry) => entry.slice(3));
  if (changed.length > 0) return `${subject} has ${describeFiles(changed)}.`;

  const tracked = (await list("ls-files", "-v", "--stage")).map((entry) => {
    const [tag, mode] = entry.split(" ", 2);
    return { tag, mode, file: entry.slice(entry.indexOf("\t") + 1) };
  });
  // Any tag but H marks a file as assume-unchanged or skip-worktree.
  const unwatched = tracked.find(({ tag, file }) => tag !== "H" && isPresent(file));
  if (unwatched) return `Git was told not to look for changes in ${join(folder, unwatched.file)}.`;
  // Git lists ignored files one by one, but shows a nested repository or worktree as a folder, ending in "/".
  const checkout = (await list("ls-files", "--others")).find((file) => file.endsWith("/"));
  if (checkout) return `It holds another checkout, ${join(folder, checkout.slice(0, -1))}, which would go with it.`;

  for (const { mode, file } of tracked) {
    if (mode !== SUBMODULE_MODE || !isPresent(file) || readdirSync(join(tree.path, file)).length === 0) continue;
    const submodule = submoduleTree(tree, file);
    if (submodule === undefined) return `The folder of submodule ${join(folder, file)} has files in it.`;
    const work = await unsavedWorkIn(runtime, submodule, join(folder, file));
    if (work !== undefined) return work;
  }
  return undefined;
}

/** A submodule that git filled. Its `.git` file is believed only if it names one of the worktree's own git folders. */
function submoduleTree(
  { path: parent, gitDir: parentGitDir }: RegisteredTree,
  file: string,
): RegisteredTree | undefined {
  const path = join(parent, file);
  if (!statsOf(join(path, ".git"))?.isFile()) return undefined;
  const gitDir = resolve(path, readFileSync(join(path, ".git"), "utf8").replace(/^gitdir: |\r?\n$/g, ""));
  return isInside(join(parentGitDir, "modules"), gitDir) ? { path, gitDir, repository: gitDir } : undefined;
}
