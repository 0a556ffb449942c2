// Finds the conflict markers that a merge has left. A file may hold such lines on purpose, as a guide to git does, so
// a line counts only if something shows that git wrote it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { pathsBetween } from "./build-merge.ts";
import { type GitPlace, gitResult, type RegisteredTree } from "./git.ts";
import type { HistoryEntry } from "./merge-history.ts";
import { statsOf } from "./work-in-tree.ts";

/** A line of equals signs is left out, as it also underlines a heading. */
const MARKER = "^(<{7,}|>{7,}) ";
const MARKER_LINES = new RegExp(`${MARKER}.*`, "gm");
/** A rebase, a pick and a merge that Intercom began each label one side with a commit's id. */
const COMMIT_LABEL = /^[<>]+ ([0-9a-f]{7,64})\b/;
const STASH_LABEL = /^>+ Stashed changes\r?$/;
const LARGEST_TEXT_BYTES = 64 * 1024 * 1024;

interface Merged {
  readonly tip: string;
  readonly tree: string;
  /** The commits that the merge would bring. */
  readonly commits: readonly HistoryEntry[];
}

/** The files to which the merged tree adds markers that an author has committed. */
export async function committedMarkers(runtime: Runtime, place: GitPlace, merged: Merged): Promise<string[]> {
  const suspects = await pathsBetween(runtime, place, [merged.tip, merged.tree], ["--diff-filter=d", `-G${MARKER}`]);
  const paths: string[] = [];
  for (const path of suspects) if (await addsGitsMarkers(runtime, place, merged, path)) paths.push(path);
  return paths;
}

/** The files of a worktree that hold a marker which none of the commits being merged has. */
export async function uncommittedMarkers(
  runtime: Runtime,
  tree: RegisteredTree,
  files: readonly string[],
  sides: readonly string[],
): Promise<string[]> {
  const paths: string[] = [];
  for (const path of files) {
    const lines = markersInFile(join(tree.path, path));
    if ((await absentFrom(runtime, tree, sides, path, lines)).length > 0) paths.push(path);
  }
  return paths;
}

async function addsGitsMarkers(runtime: Runtime, place: GitPlace, merged: Merged, path: string): Promise<boolean> {
  const added = await absentFrom(
    runtime,
    place,
    [merged.tip],
    path,
    await markersAt(runtime, place, merged.tree, path),
  );
  if (added.some((line) => STASH_LABEL.test(line))) return true;
  for (const label of new Set(added.flatMap((line) => COMMIT_LABEL.exec(line)?.[1] ?? []))) {
    if ((await gitResult(runtime, place, ["cat-file", "-e", `${label}^{commit}`])).code === 0) return true;
  }
  for (const { commit, parents } of merged.commits.filter((each) => each.parents.length > 1)) {
    const kept = (await markersAt(runtime, place, commit, path)).filter((line) => added.includes(line));
    if ((await absentFrom(runtime, place, parents, path, kept)).length > 0) return true;
  }
  return false;
}

/** Those of the lines that the file has in none of these revisions. */
async function absentFrom(
  runtime: Runtime,
  place: GitPlace,
  revisions: readonly string[],
  path: string,
  lines: readonly string[],
): Promise<string[]> {
  if (lines.length === 0) return [];
  const known = await Promise.all(revisions.map((revision) => markersAt(runtime, place, revision, path)));
  const all = new Set(known.flat());
  return lines.filter((line) => !all.has(line));
}

/** A revision that lacks the file gives no output, and so no markers. */
async function markersAt(runtime: Runtime, place: GitPlace, revision: string, path: string): Promise<string[]> {
  return (
    (await gitResult(runtime, place, ["cat-file", "blob", `${revision}:${path}`])).stdout.match(MARKER_LINES) ?? []
  );
}

function markersInFile(path: string): string[] {
  const stats = statsOf(path);
  if (!stats?.isFile() || stats.size > LARGEST_TEXT_BYTES) return [];
  return readFileSync(path, "utf8").match(MARKER_LINES) ?? [];
}
