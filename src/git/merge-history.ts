// What a repository's history says about a commit and the branch that it is to be merged into.
import type { Runtime } from "../base/runtime.ts";
import { entries, type GitPlace, git } from "./git.ts";

export interface HistoryEntry {
  readonly commit: string;
  readonly parents: readonly string[];
  readonly subject: string;
}

/** The commits of `head` that `tip` lacks, newest first. */
export function commitsLacking(runtime: Runtime, place: GitPlace, tip: string, head: string): Promise<HistoryEntry[]> {
  return listCommits(runtime, place, ["--topo-order", head, `^${tip}`]);
}

/** Whether `tip` holds the commit. It doesn't if git no longer has that commit. */
export async function holdsCommit(runtime: Runtime, place: GitPlace, tip: string, commit: string): Promise<boolean> {
  const found = await git(runtime, place, ["rev-list", "--ignore-missing", "--no-walk", commit, "--"]);
  return found !== "" && (await git(runtime, place, ["rev-list", "-1", commit, `^${tip}`, "--"])) === "";
}

/**
 * The merge commit that brought `head` into the branch at `tip`. Undefined if `head` is one of that branch's own
 * commits: git can't tell a fast-forward to a worker's commit from a worker that only caught up with the branch.
 */
export async function mergeThatBrought(
  runtime: Runtime,
  place: GitPlace,
  tip: string,
  head: string,
): Promise<string | undefined> {
  const later = await listCommits(runtime, place, ["--ancestry-path", tip, `^${head}`]);
  const firstParents = new Map(later.map(({ commit, parents }) => [commit, parents[0] ?? ""]));
  let [child, commit]: [string | undefined, string] = [undefined, tip];
  while (firstParents.has(commit)) [child, commit] = [commit, firstParents.get(commit) ?? ""];
  return commit === head ? undefined : child;
}

async function listCommits(runtime: Runtime, place: GitPlace, selection: string[]): Promise<HistoryEntry[]> {
  const format = ["--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%P%x00%s"];
  return entries(await git(runtime, place, ["rev-list", ...format, ...selection, "--"]), "\n").map((line) => {
    const [commit = "", parents = "", subject = ""] = line.split("\0");
    return { commit, parents: entries(parents, " "), subject };
  });
}
