// Puts a conflict into its author's worktree, where an agent that can't run git can still resolve it.
import { existsSync } from "node:fs";
import { hasCode } from "../base/errors.ts";
import { recordWrite } from "../base/journal.ts";
import { CheckoutBusy } from "../git/checkout-busy.ts";
import { changesBetween } from "../git/checkout-files.ts";
import type { RegisteredTree } from "../git/git.ts";
import { assertNothingInTheWay } from "../git/in-the-way.ts";
import { holdsCommit } from "../git/merge-history.ts";
import { registeredTree } from "../git/registered-tree.ts";
import { beginMerge, readWork } from "../git/work-in-tree.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { authorState } from "./author.ts";
import { tipToMerge } from "./build.ts";
import { listPaths } from "./paths.ts";
import { type Site, siteOf } from "./site.ts";

export type Begun =
  /** A merge is under way in the worktree, begun now or earlier. `paths` are those that git could not merge. */
  | { readonly kind: "begun"; readonly paths: readonly string[] }
  /** The author's branch already holds the tip. */
  | { readonly kind: "not_needed" }
  /** `reason` can follow "because". `working` ends by itself, so the step is worth taking again. */
  | { readonly kind: "not_begun"; readonly cause: "working" | "worktree"; readonly reason: string };

/**
 * Begins the merge of the target's tip in the author's worktree, if that can lose nothing. It commits nothing.
 * `standIn` is what `tipToMerge` has given at the team's home.
 */
export async function beginConflictMerge(
  context: Context,
  worker: Worker,
  tip: string,
  standIn?: string,
): Promise<Begun> {
  if (worker.remote) return (await import("./remote-work.ts")).beginRemoteConflict(context, worker, tip);
  const refuse = (reason: string): Begun => ({ kind: "not_begun", cause: "worktree", reason });
  const path = worker.worktree?.path;
  if (path === undefined || !existsSync(path)) return refuse("the worktree's folder is gone");
  const site = await siteOf(context);
  const { runtime, top } = site;
  const tree = registeredTree(site.repository, path);
  const { head, changed, unmerged, mergingSinceMs, stoppedIn } = await readWork(runtime, tree);
  if (mergingSinceMs !== undefined) return { kind: "begun", paths: unmerged };
  if (head === undefined) return refuse("the branch has no commit");
  if (await holdsCommit(runtime, top, head, tip)) return { kind: "not_needed" };
  if (stoppedIn) return refuse(`a ${stoppedIn} is under way there`);
  if (changed.length > 0) return refuse(`there are uncommitted changes (${listPaths(changed)})`);
  const obstacles = await filesInTheWay(site, tree, head, tip);
  if (obstacles.length > 0) return refuse(`it would overwrite files that git doesn't track (${listPaths(obstacles)})`);

  const theirs = standIn ?? (await tipToMerge(context, site, tip, head));
  if ((await authorState(context, worker.id)) === "working") {
    return { kind: "not_begun", cause: "working", reason: `${worker.name} may be at work there` };
  }
  try {
    await beginMerge(runtime, tree, theirs);
  } catch (error) {
    if (hasCode(error, "wrong_state")) return refuse(error.message.replace(/\.$/, ""));
    throw error;
  }
  recordWrite({ place: "conflict", id: path, before: null, after: {} });
  return { kind: "begun", paths: (await readWork(runtime, tree)).unmerged };
}

/** Git itself would spare untracked files, but write over ignored ones. */
async function filesInTheWay(
  { runtime }: Site,
  tree: RegisteredTree,
  head: string,
  tip: string,
): Promise<readonly string[]> {
  const addedOrRemoved = (await changesBetween(runtime, tree, head, tip)).filter(({ from, to }) => !from || !to);
  try {
    await assertNothingInTheWay(runtime, tree, addedOrRemoved);
    return [];
  } catch (error) {
    if (error instanceof CheckoutBusy) return error.files;
    throw error;
  }
}
