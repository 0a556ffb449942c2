// The parts of a merge that touch the worktree of a worker on another machine. All the rest runs here, on its commits.

import { recordWrite } from "../base/journal.ts";
import { wholeCommits } from "../git/bundles.ts";
import type { Worker } from "../ledger/workers.ts";
import type { ResultOfAction } from "../remote/actions.ts";
import { callAbout, machineOfWorker } from "../remote/call.ts";
import { fetchCommit, sendCommits } from "../remote/commits.ts";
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
  if (found.kind === "committed" && found.files.length > 0) {
    recordWrite({ place: "commit", id: found.head, before: null, after: { name: worker.name, files: found.files } });
  }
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
  await sendCommits(context, machineOfWorker(context, worker), worker, [tip, theirs]);
  const begun = await callAbout(context, worker, "conflict", { worker: worker.id, tip, theirs });
  if (begun.kind === "begun")
    recordWrite({ place: "conflict", id: pathOn(worker, worktreeOf(worker)?.path ?? ""), before: null, after: {} });
  return begun;
}

async function workOf(context: Context, worker: Worker, message: string | null): Promise<Found> {
  await assertAnswers(context, worker);
  const found = await callAbout(context, worker, "work", { worker: worker.id, message });
  if (found.kind === "committed") await fetchCommit(context, requireWorker(context, worker.id), found.head);
  return found;
}
