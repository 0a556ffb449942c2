// Works out what merging a commit into a tip would give. It writes only git objects.
import { commitTree, mergedTree, pathsBetween, type Tip } from "../git/build-merge.ts";
import { committedMarkers } from "../git/markers.ts";
import { commitsLacking, type HistoryEntry, holdsCommit, mergeThatBrought } from "../git/merge-history.ts";
import type { Merge } from "../ledger/merges.ts";
import type { Context } from "../team/context.ts";
import { withoutSideLabel } from "./paths.ts";
import type { Site } from "./site.ts";

export interface Built {
  readonly kind: "built";
  readonly tree: string;
  /** The paths at which `tree` differs from the tip's. */
  readonly files: readonly string[];
  /** The commits that the merge brings, newest first. */
  readonly commits: readonly HistoryEntry[];
}

export interface Conflicting {
  readonly kind: "conflict";
  readonly paths: readonly string[];
  /** Git can merge it, but its author has committed conflict markers in these paths. */
  readonly markers: boolean;
  readonly files: readonly string[];
}

export interface MergedEarlier {
  readonly kind: "earlier";
  readonly commit: string;
  /** False for a merge by hand. */
  readonly checked: boolean;
}

export type Build = Built | Conflicting | MergedEarlier | { readonly kind: "nothing_to_merge" };

export async function buildMerge(context: Context, site: Site, tip: Tip, head: string): Promise<Build> {
  const { runtime, top } = site;
  const [recorded] = await mergesHeldBy(context, site, tip.commit, [head]);
  if (recorded) return { kind: "earlier", commit: recorded.commit, checked: recorded.checked };
  const lacking = await commitsLacking(runtime, top, tip.commit, head);
  if (lacking.length === 0) {
    const commit = await mergeThatBrought(runtime, top, tip.commit, head);
    return commit ? { kind: "earlier", commit, checked: false } : { kind: "nothing_to_merge" };
  }

  const squashes = await squashesOf(context, site, tip.commit, lacking);
  const ours = await standInFor(site, tip.commit, head, squashes, false);
  const { tree, isClean, conflicts } = await mergedTree(runtime, top, ours, head);
  if (isClean && tree === tip.tree) return { kind: "nothing_to_merge" };
  const squashedHeads = squashes.map((squash) => squash.head);
  const squashed = new Set(upTo(lacking, squashedHeads));
  const commits = lacking.filter((commit) => !squashed.has(commit));
  const [files, marked] = await Promise.all([
    pathsBetween(runtime, top, [tip.commit, tree]),
    isClean ? committedMarkers(runtime, top, { tip: tip.commit, tree, commits }) : [],
  ]);
  if (!isClean) return { kind: "conflict", paths: conflicts.map(withoutSideLabel), markers: false, files };
  if (marked.length > 0) return { kind: "conflict", paths: marked, markers: true, files };
  return { kind: "built", tree, files, commits };
}

/** What to merge into the author's branch in place of the tip: see `standInFor`. */
export async function tipToMerge(context: Context, site: Site, tip: string, head: string): Promise<string> {
  const squashes = await squashesOf(context, site, tip, await commitsLacking(site.runtime, site.top, tip, head));
  return standInFor(site, tip, head, squashes, site.signs);
}

/** Those of `commits` that are one of `heads` or come before one. Each must be listed before its parents. */
export function upTo(commits: readonly HistoryEntry[], heads: readonly string[]): HistoryEntry[] {
  const reached = new Set(heads);
  for (const { commit, parents } of commits) if (reached.has(commit)) for (const parent of parents) reached.add(parent);
  return commits.filter(({ commit }) => reached.has(commit));
}

/**
 * Git doesn't know that a squashed commit is in the target, and would apply it again: as a false conflict, or by undoing
 * a person's revert. A commit that has the tip's files, and the squashed commits as further parents, tells it.
 */
async function standInFor(
  { runtime, top }: Site,
  tip: string,
  head: string,
  squashes: readonly Merge[],
  signed: boolean,
): Promise<string> {
  const parents = new Set([tip]);
  // Once the branch has merged a squash back in, a second merge base would only reopen the conflicts resolved there.
  for (const squash of squashes) if (!(await holdsCommit(runtime, top, head, squash.commit))) parents.add(squash.head);
  if (parents.size === 1) return tip;
  const message = "Record the commits that were merged by squashing\n";
  return commitTree(runtime, top, { tree: `${tip}^{tree}`, parents: [...parents], message, signed });
}

/** A commit that was merged, and that the target still lacks, was squashed. */
function squashesOf(context: Context, site: Site, tip: string, lacking: readonly HistoryEntry[]): Promise<Merge[]> {
  const commits = lacking.map(({ commit }) => commit);
  return mergesHeldBy(context, site, tip, commits);
}

/** The recorded merges of these commits, except those that a person has since taken off the target. */
async function mergesHeldBy({ ledger }: Context, site: Site, tip: string, heads: readonly string[]): Promise<Merge[]> {
  const held: Merge[] = [];
  for (const merge of heads.flatMap((head) => ledger.merges.mergedOfHead(site.repository, head))) {
    if (await holdsCommit(site.runtime, site.top, tip, merge.commit)) held.push(merge);
  }
  return held;
}
