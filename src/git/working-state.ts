// What is checked out in a worktree, and what differs from it.
import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { IntercomError, systemCodeOf } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { isInside } from "../base/paths.ts";
import { entries, gitFailure, type RegisteredTree } from "./git.ts";
import type { GitReader, Inspection } from "./inspection.ts";

/** Git would look inside a submodule through its `.git` file, with whatever settings that leads to. */
const STATUS: readonly string[] = [
  "status",
  "--porcelain=v2",
  "-z",
  "--branch",
  "--no-ahead-behind",
  "--no-renames",
  "--untracked-files=all",
  "--ignore-submodules=dirty",
];
const ENTRY = /^(?:1 (?<code>..)(?: \S+){6}|u(?: \S+){9}|\?) (?<path>.+)$/s;
const CACHED_STAT =
  /(?<path>[^\0]+)\0 {2}ctime: (?<ctime>\S+)\n {2}mtime: (?<mtime>\S+)\n.*\n.*\n {2}size: (?<size>\d+).*\n/g;

export interface Uncommitted {
  /** It ends in `/` for another repository inside the worktree. */
  readonly path: string;
  /** `inside`: a submodule that is at the right commit, and has changes of its own. */
  readonly kind: "written" | "deleted" | "inside";
}

export interface WorkingState {
  readonly reader: GitReader;
  readonly head: string;
  /** Null for a detached HEAD. */
  readonly branch: string | null;
  /** The commits of a merge that is begun and not committed. Their changes are among the uncommitted files. */
  readonly merging: readonly string[];
  /** Changed and untracked files, including those that the user's git settings would hide. */
  readonly uncommitted: readonly Uncommitted[];
}

export async function workingStateOf(inspection: Inspection, tree: RegisteredTree): Promise<WorkingState> {
  if (!existsSync(tree.path)) {
    throw new IntercomError("wrong_state", `Its folder ${tree.path} is gone.`, {
      hint: hint`${step("worker resume", {}, "names")} makes it again from its branch.`,
    });
  }
  const reader = await inspection.readerOf(tree);
  const lines = entries(await reader.git([...STATUS]));
  const header = (name: string): string | undefined =>
    lines.find((line) => line.startsWith(`# branch.${name} `))?.slice(`# branch.${name} `.length);
  const [head, branch] = [header("oid"), header("head")];
  if (head === undefined || head === "(initial)") throw gitFailure(STATUS, `its branch ${branch} has no commit`);

  const listed = lines.map((line) => ENTRY.exec(line)?.groups).filter((entry) => entry !== undefined);
  const untouched =
    reader.hasFilters && listed.some(({ code }) => code === ".M") ? await untouchedFiles(reader, tree) : undefined;
  // A file that was taken out of the index is listed again as untracked, and that later entry counts.
  const kinds = new Map<string, Uncommitted["kind"]>();
  for (const { code, path = "" } of listed) {
    if (code !== ".M" || !untouched?.has(path)) kinds.set(path, code?.includes("D") ? "deleted" : "written");
  }
  for (const path of await changedSubmodules(inspection, reader, tree)) if (!kinds.has(path)) kinds.set(path, "inside");
  const uncommitted = [...kinds].map(([path, kind]) => ({ path, kind }));
  return {
    reader,
    head,
    branch: branch === undefined || branch === "(detached)" ? null : branch,
    merging: mergingIn(tree),
    uncommitted,
  };
}

/** During a rebase HEAD holds only some of the worker's commits, or none. */
export function assertNoRebase({ gitDir, path }: RegisteredTree): void {
  if (!["rebase-merge", "rebase-apply/rebasing"].some((mark) => existsSync(join(gitDir, mark)))) return;
  throw new IntercomError("wrong_state", "A rebase is unfinished in its worktree.", {
    hint: `Have it finished, or run \`git rebase --abort\` in ${path}.`,
  });
}

function mergingIn({ gitDir }: RegisteredTree): string[] {
  try {
    return readFileSync(join(gitDir, "MERGE_HEAD"), "utf8").match(/^[0-9a-f]{40,64}$/gm) ?? [];
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/**
 * Git compares the contents of a file that is as new as its index, and without its filter such a file looks changed.
 * These are the ones whose size and times, to the nanosecond, are still those that git recorded.
 */
async function untouchedFiles(reader: GitReader, tree: RegisteredTree): Promise<Set<string>> {
  const listing = await reader.git(["ls-files", "-z", "--debug", "--modified"]);
  const time = (ns: bigint): string => `${ns / 1_000_000_000n}:${ns % 1_000_000_000n}`;
  const untouched = [...listing.matchAll(CACHED_STAT)].flatMap(({ groups: { path = "", ctime, mtime, size } = {} }) => {
    const file = join(tree.path, path);
    const now = existsSync(file) ? lstatSync(file, { bigint: true }) : undefined;
    return now && time(now.ctimeNs) === ctime && time(now.mtimeNs) === mtime && String(now.size) === size ? path : [];
  });
  return new Set(untouched);
}

/** Reads only a submodule whose git folder lies in the worktree's registered one, where git itself puts it. */
async function changedSubmodules(inspection: Inspection, reader: GitReader, tree: RegisteredTree): Promise<string[]> {
  if (!existsSync(join(tree.gitDir, "modules"))) return [];
  const filled = entries(await reader.git(["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith("160000 "))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .filter((folder) => existsSync(join(tree.path, folder, ".git")));
  const changed: string[] = [];
  for (const folder of filled) {
    const path = join(tree.path, folder);
    const found = await reader.git(["rev-parse", "--resolve-git-dir", join(path, ".git")]);
    const gitDir = realpathSync.native(found.slice(0, -1));
    if (!isInside(join(tree.gitDir, "modules"), gitDir)) continue;
    const { uncommitted } = await workingStateOf(inspection, { path, gitDir, repository: gitDir });
    if (uncommitted.length > 0) changed.push(folder);
  }
  return changed;
}
