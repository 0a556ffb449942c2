// How a commit stands to a branch's tip. Both are given as ids, so no name is looked up twice.
import { join } from "node:path";
import { hasCode } from "../base/errors.ts";
import { entries, gitFailure } from "./git.ts";
import type { Inspection } from "./inspection.ts";

/** A search for a squashed commit goes by this many of the changed files, and tries this many of its finds. */
const SQUASH_FILES = 50;
const SQUASH_TRIES = 5;

export interface Comparison {
  /** The tip has all of the commit's work, as its ancestor or squashed. The counts are then 0. */
  readonly contained: boolean;
  readonly squashed: boolean;
  readonly ahead: number;
  readonly added: number;
  readonly removed: number;
  /** The files that a merge would leave in conflict. Null if git could not try one. */
  readonly conflicts: readonly string[] | null;
}

export const CONTAINED: Comparison = {
  contained: true,
  squashed: false,
  ahead: 0,
  added: 0,
  removed: 0,
  conflicts: [],
};

export interface FileChange {
  readonly path: string;
  /** Its path before a rename. */
  readonly from?: string;
  /** Lines. Null for a binary file. */
  readonly added: number | null;
  readonly removed: number | null;
}

/** Options under which a diff runs no program, and ignores the settings that would hide a change. */
export const PLAIN_DIFF: readonly string[] = [
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--find-renames",
  "--ignore-submodules=dirty",
];

export async function compare(inspection: Inspection, tip: string, head: string): Promise<Comparison> {
  if (head === tip) return CONTAINED;
  const counts = await inspection.commits.git(["rev-list", "--left-right", "--count", `${tip}...${head}`, "--"]);
  const [behind = 0, ahead = 0] = counts.split("\t").map(Number);
  if (ahead === 0) return CONTAINED;

  const files = await changedFiles(inspection, tip, head);
  const merge = behind === 0 ? { tree: undefined, conflicts: [] } : await tryMerge(inspection, tip, head);
  // Commits that change nothing would pass for squashed into any tip.
  if (merge?.tree !== undefined && files.length > 0) {
    const squashed =
      merge.conflicts.length === 0
        ? merge.tree === (await inspection.treeOf(tip))
        : await wasSquashedEarlier(inspection, tip, head, files);
    if (squashed) return { ...CONTAINED, squashed };
  }
  return { contained: false, squashed: false, ahead, ...totalOf(files), conflicts: merge?.conflicts ?? null };
}

/** The commit that a local branch is at. Undefined if there is no such branch. */
export async function tipOf({ commits }: Inspection, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const listed = entries(await commits.git(["for-each-ref", "--format=%(refname) %(objectname)", ref]), "\n");
  return listed.find((line) => line.startsWith(`${ref} `))?.slice(ref.length + 1);
}

export async function isAncestor({ commits }: Inspection, commit: string, of: string): Promise<boolean> {
  return (await commits.ask(["merge-base", "--is-ancestor", commit, of])).yes;
}

export function totalOf(files: readonly FileChange[]): { added: number; removed: number } {
  const sum = (side: "added" | "removed"): number => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  return { added: sum("added"), removed: sum("removed") };
}

/** Reads `--numstat -z`, in which a rename has an empty path and then both of its own. */
export function parseNumstat(output: string): FileChange[] {
  const lines = (count: string | undefined): number | null => (count === "-" ? null : Number(count));
  return [...output.matchAll(/(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
    ([, added, removed, from, path = ""]) => ({
      path,
      ...(from !== undefined && { from }),
      added: lines(added),
      removed: lines(removed),
    }),
  );
}

async function changedFiles({ commits }: Inspection, tip: string, head: string): Promise<FileChange[]> {
  return parseNumstat(await commits.git(["diff", "--numstat", "-z", ...PLAIN_DIFF, `${tip}...${head}`, "--"]));
}

/** Undefined if git can't try it, as before version 2.38, or with no temporary folder to write to. */
async function tryMerge(
  { commits, scratch }: Inspection,
  tip: string,
  head: string,
): Promise<{ tree: string; conflicts: string[] } | undefined> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", tip, head];
  try {
    const { yes, stdout } = await commits.ask(args, { env: { GIT_OBJECT_DIRECTORY: join(scratch(), "objects") } });
    const [tree, ...conflicts] = entries(stdout);
    // Git exits with 1 for a bad name too. Some conflicts, such as between two renames of a folder, name no file.
    if (tree === undefined) throw gitFailure(args, "it gave no tree");
    return { tree, conflicts: yes || conflicts.length > 0 ? conflicts : ["."] };
  } catch (error) {
    if (hasCode(error, "cancelled")) throw error;
    return undefined;
  }
}

/**
 * A squashed branch conflicts with its target once the target has changed the same lines again. The squashed commit is
 * one that touches all of the branch's files, and to which a merge of the branch adds nothing.
 */
async function wasSquashedEarlier(
  inspection: Inspection,
  tip: string,
  head: string,
  files: readonly FileChange[],
): Promise<boolean> {
  const paths = files.slice(0, SQUASH_FILES).map(({ path }) => path);
  const format = ["--format=%x00%H %T", "--name-only", "--no-renames", "--no-follow", "--no-show-signature"];
  const log = await inspection.commits.git(["log", "--reverse", ...format, `${head}..${tip}`, "--", ...paths]);
  const candidates = entries(log)
    .map((block) => entries(block, "\n"))
    .filter(([heading, ...touched]) => touched.length >= paths.length && !heading?.startsWith(tip));
  for (const [heading = ""] of candidates.slice(0, SQUASH_TRIES)) {
    const [commit = "", tree] = heading.split(" ");
    const merge = await tryMerge(inspection, commit, head);
    if (merge?.conflicts.length === 0 && merge.tree === tree) return true;
  }
  return false;
}
