// A worker's worktree, for its home.

import { cleanWorker } from "../clean/finished.ts";
import { deletePinsOf } from "../git/bundles.ts";
import { withoutHooks } from "../git/git.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import { commitOf } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import { headOf, nameNow } from "../git/worktree-head.ts";
import type { Worker } from "../ledger/workers.ts";
import { commitWork, findWork } from "../merge/commit-work.ts";
import type { Begun } from "../merge/conflict.ts";
import { beginConflictMerge } from "../merge/conflict.ts";
import { siteOf } from "../merge/site.ts";
import type { InputOf, ResultOfAction } from "../remote/actions.ts";
import { ACTIONS } from "../remote/actions.ts";
import type { Context } from "../team/context.ts";
import { logEvent, logged } from "../team/log.ts";
import { diffWorker } from "../worker/diff.ts";
import { forgetWorker, markForgotten } from "../worker/forget.ts";
import { whileClosed } from "../worker/slot.ts";
import { guestOf, isHere } from "./take-in.ts";

export function diffForHome(context: Context, input: InputOf<"diff">): Promise<ResultOfAction<"diff">> {
  return diffWorker(context, guestOf(context, input), input.withPatch);
}

export async function workForHome(
  context: Context,
  { message, ...input }: InputOf<"work">,
): Promise<ResultOfAction<"work">> {
  const worker = guestOf(context, input);
  const found = await (message === null
    ? findWork(context, await siteOf(context), worker)
    : commitWork(context, worker, { message }));
  return found.kind === "uncommitted" ? { kind: found.kind, files: found.files, isMerging: found.isMerging } : found;
}

export function conflictForHome(context: Context, { tip, theirs, ...input }: InputOf<"conflict">): Promise<Begun> {
  return beginConflictMerge(context, guestOf(context, input), tip, theirs);
}

export async function headsForHome(context: Context, input: InputOf<"heads">): Promise<ResultOfAction<"heads">> {
  const { worktree, keptBranch, createdMs } = guestOf(context, input);
  const saved = worktree ?? keptBranch;
  if (!saved) return { head: null, branch: null };
  const runtime = withoutHooks(context.runtime);
  const project = await projectCheckout(runtime, context.team.root);
  const name = await nameNow(runtime, project, saved.branch, createdMs);
  const branch = name === undefined ? null : await commitOf(runtime, project.top, `refs/heads/${name}`);
  const head = worktree ? (await headOf(runtime, project, worktree, createdMs))?.commit : branch;
  return { head: head ?? null, branch };
}

export async function forgetForHome(context: Context, input: InputOf<"forget">): Promise<ResultOfAction<"forget">> {
  if (!isHere(context, input.worker)) return { worktree: null, removal: null };
  const { worktree } = await removing(context, input, (worker) =>
    logged(context, entryOf(worker), () => forgetWorker(context, worker)),
  );
  return { worktree, removal: worktree };
}

export async function cleanForHome(
  context: Context,
  { forgotten, dryRun, ...input }: InputOf<"clean">,
): Promise<ResultOfAction<"clean">> {
  if (!isHere(context, input.worker)) return { removed: null, kept: null };
  const { removed = null, kept = null } = await removing(context, input, (named) =>
    whileClosed(context, named, (worker) => {
      if (forgotten && !dryRun) markForgotten(context, worker);
      return cleanWorker(context, { ...worker, forgotten }, dryRun);
    }),
  );
  if (removed && !dryRun) logEvent(context, { ...entryOf(removed), detail: "by clean" });
  return ACTIONS.clean.result.parse({ removed, kept });
}

/**
 * Runs a removal by what home has merged now. That replaces what home said before, as a merge can be undone. Once the
 * worker has neither a worktree nor a branch, its pins are deleted.
 */
async function removing<Result>(
  context: Context,
  { merged, ...input }: InputOf<"forget">,
  remove: (worker: Worker) => Promise<Result>,
): Promise<Result> {
  const { ledger, runtime, team } = context;
  const withMerged = <Tree extends Worktree>(tree: Tree | null | undefined): Tree | null =>
    tree ? { ...tree, home: { tip: tree.home?.tip ?? null, merged } } : null;
  const told = ledger.transaction(() => {
    const worker = guestOf(context, input);
    return ledger.workers.update(worker, {
      worktree: withMerged(worker.worktree),
      keptBranch: withMerged(worker.keptBranch),
    });
  });
  const result = await remove(told);
  const { worktree, keptBranch } = guestOf(context, input);
  // A team need not be in a repository.
  if (!worktree && !keptBranch) await deletePinsOf(withoutHooks(runtime), team.root, told.id).catch(() => undefined);
  return result;
}

function entryOf({ id, name }: Pick<Worker, "id" | "name">): { action: string; subject: string; workerId: string } {
  return { action: "worker forget", subject: name, workerId: id };
}
