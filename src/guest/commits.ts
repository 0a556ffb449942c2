// Commits from and for the team's home. A worker's target is a branch there, so this machine knows only what it is sent.

import { existsSync, rmSync } from "node:fs";
import { pinCommit } from "../git/build-merge.ts";
import { isShallow, readBundle, wholeCommits, writeBundle } from "../git/bundles.ts";
import { withoutHooks } from "../git/git.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import type { InputOf, ResultOfAction } from "../remote/actions.ts";
import { PIECE_BYTES } from "../remote/actions.ts";
import { appendPiece, bundleFile, readPiece, sizeOfBundle } from "../remote/bundle-files.ts";
import type { Context } from "../team/context.ts";
import { guestOf } from "./take-in.ts";

export async function haveForHome(
  context: Context,
  { commits: offered, target }: InputOf<"have">,
): Promise<ResultOfAction<"have">> {
  const { root } = context.team;
  const runtime = withoutHooks(context.runtime);
  if (offered.length === 0) return { commits: [], isShallow: false };
  await projectCheckout(context.runtime, root);
  const [commits, shallow] = await Promise.all([wholeCommits(runtime, root, offered), isShallow(runtime, root)]);
  if (target && commits.includes(target.tip)) await saveTarget(context, target);
  return { commits, isShallow: shallow };
}

/** Git keeps the commits for two weeks with no ref, so a start that never comes leaves nothing to tidy up. */
export async function takePiece(
  context: Context,
  { bundle, offset, piece, commits, target }: InputOf<"put">,
): Promise<object> {
  const file = bundleFile(context, bundle);
  appendPiece(file, offset, piece);
  if (commits === null) return {};
  await readBundle(withoutHooks(context.runtime), context.team.root, file, { commits }).finally(() =>
    rmSync(file, { force: true }),
  );
  if (target) await saveTarget(context, target);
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
  await writeBundle(runtime, root, file, { id: guestOf(context, input).id, commits: [head], have });
  return { bytes: sizeOfBundle(file), piece: givePiece(context, bundle, 0) };
}

/** The file goes with its last piece. If that is lost, home asks for a new bundle. */
export function givePiece(context: Context, bundle: string, offset: number): string {
  const file = bundleFile(context, bundle);
  const piece = existsSync(file) ? readPiece(file, offset) : "";
  if (offset + PIECE_BYTES >= sizeOfBundle(file)) rmSync(file, { force: true });
  return piece;
}

/** No branch here need hold the commit, so it is pinned until the worktree goes. */
export async function saveTarget(context: Context, target: { worker: string; tip: string }): Promise<void> {
  const { ledger, runtime, team } = context;
  if (!guestOf(context, target).worktree) return;
  await pinCommit(withoutHooks(runtime), team.root, target.worker, target.tip);
  ledger.transaction(() => {
    const worker = guestOf(context, target);
    const { worktree } = worker;
    if (worktree?.home)
      ledger.workers.update(worker, { worktree: { ...worktree, home: { ...worktree.home, tip: target.tip } } });
  });
}
