// Works out what merging a commit into a tip would give. It writes only git objects.
import { commitTree, mergedTree, pathsBetween, type Tip } from "../git/build-merge.ts";
import { committedMarkers } from "../git/markers.ts";
import { commitsLacking, type HistoryEntry, holdsCommit, mergeThatBrought } from "../git/merge-history.ts";
import type { Merge } from "../ledger/merges.ts";
import type { Context } from "../team/context.ts";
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

  const ours = await withSquashedCommits(context, site, tip.commit, lacking, false);
  const { tree, isClean, conflicts } = await mergedTree(runtime, top, ours, head);
  if (isClean && tree === tip.tree) return { kind: "nothing_to_merge" };
  const commits = ours === tip.commit ? lacking : await commitsLacking(runtime, top, ours, head);
  const [files, marked] = await Promise.all([
    pathsBetween(runtime, top, [tip.commit, tree]),
    isClean ? committedMarkers(runtime, top, { tip: tip.commit, tree, commits }) : [],
  ]);
  if (!isClean) return { kind: "conflict", paths: conflicts, markers: false, files };
  if (marked.length > 0) return { kind: "conflict", paths: marked, markers: true, files };
  return { kind: "built", tree, files, commits };
}

/**
 * What to merge with in place of the tip. Git doesn't know that a squashed commit is in the target, and would apply it
 * again: as a false conflict, or by undoing a person's revert. A commit that has the tip's files, and the squashed
 * commits as further parents, tells it.
 */
export async function withSquashedCommits(
  context: Context,
  site: Site,
  tip: string,
  lacking: readonly HistoryEntry[],
  signed: boolean,
): Promise<string> {
  const commits = lacking.map(({ commit }) => commit);
  const squashed = new Set((await mergesHeldBy(context, site, tip, commits)).map(({ head }) => head));
  if (squashed.size === 0) return tip;
  const message = "Record the commits that were merged by squashing\n";
  return commitTree(site.runtime, site.top, { tree: `${tip}^{tree}`, parents: [tip, ...squashed], message, signed });
}

/** The recorded merges of these commits, except those that a person has since taken off the target. */
async function mergesHeldBy({ ledger }: Context, site: Site, tip: string, heads: readonly string[]): Promise<Merge[]> {
  const held: Merge[] = [];
  for (const merge of heads.flatMap((head) => ledger.merges.mergedOfHead(site.repository, head))) {
    if (await holdsCommit(site.runtime, site.top, tip, merge.commit)) held.push(merge);
  }
  return held;
}
