// What a new worktree lacks, or has too much of, although it was made without an error.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { plural, printableLine, shorten } from "../base/text.ts";
import { describeFiles } from "./account.ts";
import { entries, git, gitResult, type RegisteredTree } from "./git.ts";
import { uncommittedFiles } from "./repository.ts";

const SUBMODULE_MODE = "160000 ";

export async function gapWarnings(runtime: Runtime, tree: RegisteredTree): Promise<string[]> {
  const [empty, sparse] = await Promise.all([
    emptySubmodules(runtime, tree),
    gitResult(runtime, tree, ["config", "--type=bool", "core.sparseCheckout"]),
  ]);
  const names = shorten(printableLine(empty.join(", ")), 200);
  return [
    empty.length > 0 &&
      `The worktree has ${plural(empty.length, "empty submodule")} (${names}). Run \`git submodule update --init --recursive\` in it, or put that in worktree.setup.`,
    sparse.stdout.trim() === "true" &&
      "The worktree is a sparse checkout, like the team's. `git sparse-checkout disable` in it brings the other files.",
  ].filter((warning) => warning !== false);
}

/** Git can't tell such files from a worker's work. A failure to list them must not undo a long set-up. */
export async function setupWarnings(runtime: Runtime, tree: RegisteredTree): Promise<string[]> {
  const files = await uncommittedFiles(runtime, tree).catch(() => []);
  if (files.length === 0) return [];
  return [
    `After its set-up, the worktree has ${describeFiles(files)}, which will count as the worker's work. Have git ignore what the set-up makes, and let it change no tracked file.`,
  ];
}

/** Filling them could need the network and a password, so that is left to the user or the set-up. */
async function emptySubmodules(runtime: Runtime, tree: RegisteredTree): Promise<string[]> {
  if (!existsSync(join(tree.path, ".gitmodules"))) return [];
  return entries(await git(runtime, tree, ["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith(SUBMODULE_MODE))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .filter((folder) => existsSync(join(tree.path, folder)) && readdirSync(join(tree.path, folder)).length === 0);
}
