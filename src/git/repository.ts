// What git knows of a repository and its checkouts.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { entries, type GitPlace, git } from "./git.ts";

export interface Checkout {
  /** The real path of the checkout's top folder. */
  readonly top: string;
  /** The real path of the `.git` folder that all of a repository's checkouts share. */
  readonly repository: string;
}

export async function checkoutOf(runtime: Runtime, folder: string): Promise<Checkout> {
  const ask = async (...options: string[]): Promise<string> =>
    (await git(runtime, folder, ["rev-parse", "--path-format=absolute", ...options])).slice(0, -1);
  const options = ["--show-toplevel", "--git-common-dir"];
  const lines = (await ask(...options)).split("\n");
  // Paths that hold a line break can be told apart only by asking for one at a time.
  const [top = "", repository = ""] = lines.length === 2 ? lines : await Promise.all(options.map((each) => ask(each)));
  return { top: realpathSync.native(top), repository: realpathSync.native(repository) };
}

export async function commitOf(runtime: Runtime, folder: GitPlace, revision: string): Promise<string> {
  return (await git(runtime, folder, ["rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`])).trim();
}

/** Changed and untracked files, including those that the user's git settings would hide. */
export async function uncommittedFiles(runtime: Runtime, folder: GitPlace): Promise<string[]> {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
  return entries(await git(runtime, folder, ["status", ...options])).map((entry) => entry.slice(3));
}

export async function refNames(runtime: Runtime, folder: GitPlace, selection: string[]): Promise<string[]> {
  return entries(await git(runtime, folder, ["for-each-ref", "--format=%(refname)", ...selection]), "\n");
}

export async function hasBranch(runtime: Runtime, folder: GitPlace, branch: string): Promise<boolean> {
  return (await refNames(runtime, folder, [`refs/heads/${branch}`])).includes(`refs/heads/${branch}`);
}

/** An entry of `git worktree list`. It remains after the checkout's folder has been deleted. */
export interface Registration {
  readonly path: string;
  /** The commit that is checked out, if HEAD is detached. */
  readonly detachedAt: string | undefined;
}

export async function registrations(runtime: Runtime, folder: string): Promise<Registration[]> {
  return entries(await git(runtime, folder, ["worktree", "list", "--porcelain"]), "\n\n").map((block) => {
    const lines = block.split("\n");
    const value = (label: string): string | undefined =>
      lines.find((line) => line.startsWith(`${label} `))?.slice(label.length + 1);
    return { path: join(value("worktree") ?? ""), detachedAt: lines.includes("detached") ? value("HEAD") : undefined };
  });
}
