// A worker's worktree, for its home. The target is a branch there, so this machine knows only the commits it is sent.

import { existsSync, rmSync } from "node:fs";
import { deletePinsOf, readBundle, wholeCommits, writeBundle } from "../git/bundles.ts";
import { withoutHooks } from "../git/git.ts";
import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import { commitWork, findWork } from "../merge/commit-work.ts";
import type { Begun } from "../merge/conflict.ts";
import { beginConflictMerge } from "../merge/conflict.ts";
import { siteOf } from "../merge/site.ts";
import type { InputOf, ResultOfAction } from "../remote/actions.ts";
import { PIECE_BYTES } from "../remote/actions.ts";
import { appendPiece, bundleFile, readPiece, sizeOfBundle } from "../remote/bundle-files.ts";
import type { Context } from "../team/context.ts";
import { logged } from "../team/log.ts";
import { diffWorker } from "../worker/diff.ts";
import { forgetWorker } from "../worker/forget.ts";
import { guestOf, isHere } from "./take-in.ts";

export async function diffForHome(context: Context, input: InputOf<"diff">): Promise<ResultOfAction<"diff">> {
  return diffWorker(context, await withTip(context, guestOf(context, input), input.tip), input.withPatch);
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

export async function conflictForHome(
  context: Context,
  { tip, theirs, ...input }: InputOf<"conflict">,
): Promise<Begun> {
  return beginConflictMerge(context, await withTip(context, guestOf(context, input), tip), tip, theirs);
}

export async function forgetForHome(
  context: Context,
  { merged, ...input }: InputOf<"forget">,
): Promise<ResultOfAction<"forget">> {
  const { ledger, runtime, team } = context;
  if (!isHere(context, input.worker)) return { worktree: null, removal: null };
  const worker = guestOf(context, input);
  const told = <Tree extends Worktree>(tree: Tree | null | undefined): Tree | null =>
    tree ? { ...tree, home: { tip: tree.home?.tip ?? null, merged: [...(tree.home?.merged ?? []), ...merged] } } : null;
  ledger.workers.update(worker, { worktree: told(worker.worktree), keptBranch: told(worker.keptBranch) });
  const entry = { action: "worker forget", subject: worker.name, workerId: worker.id };
  const { worktree } = await logged(context, entry, () => forgetWorker(context, worker));
  if (worktree?.removed && !worktree.branchKept) await deletePinsOf(withoutHooks(runtime), team.root, worker.id);
  return { worktree, removal: worktree };
}

export async function takePiece(
  context: Context,
  { worker, bundle, offset, piece, commits }: InputOf<"put">,
): Promise<object> {
  const file = bundleFile(context, bundle);
  appendPiece(file, offset, piece);
  if (commits === null) return {};
  await readBundle(withoutHooks(context.runtime), context.team.root, file, { workerId: worker, commits }).finally(() =>
    rmSync(file, { force: true }),
  );
  return {};
}

export async function packForHome(
  context: Context,
  { bundle, head, have: offered, ...input }: InputOf<"pack">,
): Promise<ResultOfAction<"pack">> {
  const { root } = context.team;
  const runtime = withoutHooks(context.runtime);
  const file = bundleFile(context, bundle);
  const have = await wholeCommits(runtime, root, offered);
  await writeBundle(runtime, root, file, { workerId: guestOf(context, input).id, commits: [head], have });
  return { bytes: sizeOfBundle(file), piece: givePiece(context, bundle, 0) };
}

/** The file goes with its last piece. If that is lost, home asks for a new bundle. */
export function givePiece(context: Context, bundle: string, offset: number): string {
  const file = bundleFile(context, bundle);
  const piece = existsSync(file) ? readPiece(file, offset) : "";
  if (offset + PIECE_BYTES >= sizeOfBundle(file)) rmSync(file, { force: true });
  return piece;
}

/** Saves where the target is now, if this machine has that commit. */
async function withTip({ ledger, runtime, team }: Context, worker: Worker, tip: string | null): Promise<Worker> {
  const { worktree } = worker;
  if (!worktree?.home || tip === null || tip === worktree.home.tip) return worker;
  if ((await wholeCommits(withoutHooks(runtime), team.root, [tip])).length === 0) return worker;
  return ledger.workers.update(worker, { worktree: { ...worktree, home: { ...worktree.home, tip } } });
}
