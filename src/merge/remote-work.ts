// The parts of a merge that touch the worktree of a worker on another machine. All the rest runs here, on its commits.

import { hasCode, IntercomError } from "../base/errors.ts";
import { recordWrite } from "../base/journal.ts";
import { wholeCommits } from "../git/bundles.ts";
import type { Worker } from "../ledger/workers.ts";
import type { ResultOfAction } from "../remote/actions.ts";
import { callAbout } from "../remote/call.ts";
import { fetchCommit, sendTarget } from "../remote/commits.ts";
import { unavailable } from "../remote/line.ts";
import { assertAnswers } from "../remote/sync.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
import { pathOn, worktreeOf } from "../worker/remote-state.ts";
import { tipToMerge } from "./build.ts";
import { siteOf } from "./site.ts";

type Found = ResultOfAction<"work">;

export function findRemoteWork(context: Context, worker: Worker): Promise<Found> {
  return workOf(context, worker, null);
}

export async function commitRemoteWork(
  context: Context,
  worker: Worker,
  message: string,
): Promise<Exclude<Found, { kind: "uncommitted" }>> {
  const found = await workOf(context, worker, message);
  if (found.kind === "uncommitted")
    throw unavailable(
      worker.remote?.name ?? "",
      `${worker.remote?.name} has not committed the work of ${worker.name}.`,
      "Give the command again.",
    );
  return found;
}

/** The tip is sent even if no merge can be begun, as the author is then told to merge it. */
export async function beginRemoteConflict(
  context: Context,
  worker: Worker,
  tip: string,
): Promise<ResultOfAction<"conflict">> {
  const site = await siteOf(context);
  const git = requireWorker(context, worker.id).remote?.seen?.git;
  const [head] = git?.known ? await wholeCommits(site.runtime, site.top, [git.head]) : [];
  const theirs = head ? await tipToMerge(context, site, tip, head) : tip;
  await sendTarget(context, worker, [tip, theirs]);
  const begun = await callAbout(context, worker, "conflict", { worker: worker.id, tip, theirs });
  if (begun.kind === "begun")
    recordWrite({ place: "conflict", id: pathOn(worker, worktreeOf(worker)?.path ?? ""), before: null, after: {} });
  return begun;
}

/** After a merge or a failed check. That outcome stands whether or not the machine gets the commit. */
export async function offerTarget(context: Context, worker: Worker, others: readonly string[] = []): Promise<void> {
  try {
    await assertAnswers(context, worker);
    await sendTarget(context, worker, others);
  } catch (error) {
    if (!(error instanceof IntercomError)) throw error;
  }
}

/** The commit of the branch that was made for it, which home may lack. */
export async function remoteBranchTip(context: Context, worker: Worker): Promise<string | undefined> {
  const { git, worktree } = requireWorker(context, worker.id).remote?.seen ?? {};
  if (!worktree || (git?.known && git.branch === worktree.branch)) return undefined;
  return (await callAbout(context, worker, "heads", { worker: worker.id })).branch ?? undefined;
}

async function workOf(context: Context, worker: Worker, message: string | null): Promise<Found> {
  await assertAnswers(context, worker);
  const found = await callAbout(context, worker, "work", { worker: worker.id, message }).catch((error: unknown) => {
    const merged = hasCode(error, "nothing_to_merge") ? mergedAndRemoved(context, worker) : undefined;
    if (merged === undefined) throw error;
    return merged;
  });
  if (found.kind !== "committed") return found;
  // The commit stays there even if it can't be fetched.
  if (found.files.length > 0)
    recordWrite({ place: "commit", id: found.head, before: null, after: { name: worker.name, files: found.files } });
  await fetchCommit(context, requireWorker(context, worker.id), found.head);
  return found;
}

/** A merge may have had the worktree removed without hearing of it. Given again, it finds its work merged. */
function mergedAndRemoved(context: Context, { id }: Worker): Found | undefined {
  const now = requireWorker(context, id);
  const [last] = context.ledger.merges.mergedOf(id);
  const isRemoved = !worktreeOf(now) && !now.remote?.seen?.keptBranch;
  return last && isRemoved ? { kind: "committed", head: last.head, files: [] } : undefined;
}
