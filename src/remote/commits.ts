// Sends commits to another machine's clone, and fetches a worker's from there. Only what is missing crosses.

import { rmSync } from "node:fs";
import { newId } from "../base/ids.ts";
import { pinCommit, pinOf, tipOfBranch } from "../git/build-merge.ts";
import { readBundle, sampleOfHistory, wholeCommits, writeBundle } from "../git/bundles.ts";
import { withoutHooks } from "../git/git.ts";
import { refNames } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { targetBranchOf } from "../worker/target.ts";
import { PIECE_BYTES } from "./actions.ts";
import { appendPiece, bundleFile, readPiece, sizeOfBundle } from "./bundle-files.ts";
import { call, callAbout } from "./call.ts";

/** Also checks that the machine answers, when there is nothing to send. */
export async function sendCommits(
  context: Context,
  machine: Machine,
  worker: Pick<Worker, "id" | "name">,
  given: readonly (string | null)[],
): Promise<void> {
  const { team, signal, client } = context;
  const runtime = withoutHooks(context.runtime);
  const wanted = [...new Set(given.filter((commit) => commit !== null))];
  const samples = await Promise.all(wanted.map((commit) => sampleOfHistory(runtime, team.root, commit)));
  const offered = [...new Set(samples.flat())];
  const there = (await call(context, machine, "have", { commits: offered })).commits;
  const have = offered.filter((commit) => there.includes(commit));
  const commits = wanted.filter((commit) => !have.includes(commit));
  if (commits.length === 0) return;

  const bundle = newId("b");
  const file = bundleFile(context, bundle);
  try {
    await writeBundle(runtime, team.root, file, { workerId: worker.id, commits, have, signal });
    const bytes = sizeOfBundle(file);
    if (bytes > PIECE_BYTES)
      client.options.onProgress?.(`Sending ${inMebibytes(bytes)} of commits to ${machine.name}.`);
    for (let offset = 0; offset < bytes; offset += PIECE_BYTES) {
      const isLast = offset + PIECE_BYTES >= bytes;
      const piece = readPiece(file, offset);
      await call(context, machine, "put", {
        worker: worker.id,
        bundle,
        offset,
        piece,
        commits: isLast ? commits : null,
      });
    }
  } finally {
    rmSync(file, { force: true });
  }
}

/** Afterwards the team's repository has the commit, and it is pinned. */
export async function fetchCommit(context: Context, worker: Worker, head: string): Promise<void> {
  const { team, signal, client } = context;
  const runtime = withoutHooks(context.runtime);
  if ((await wholeCommits(runtime, team.root, [head])).length > 0)
    return pinCommit(runtime, team.root, worker.id, head);

  // The pins are of all that has crossed for this worker, either way.
  const pinned = (await refNames(runtime, team.root, [pinOf(worker.id, "")])).map((ref) =>
    ref.slice(ref.lastIndexOf("/") + 1),
  );
  const { base, home } = worker.remote?.seen?.worktree ?? {};
  const have = await wholeCommits(runtime, team.root, [...new Set([base ?? [], home?.tip ?? [], pinned].flat())]);
  const bundle = newId("b");
  const file = bundleFile(context, bundle);
  try {
    const { bytes, piece } = await callAbout(context, worker, "pack", { worker: worker.id, bundle, head, have });
    if (bytes > PIECE_BYTES)
      client.options.onProgress?.(`Fetching ${inMebibytes(bytes)} of commits from ${worker.remote?.name}.`);
    appendPiece(file, 0, piece);
    for (let offset = sizeOfBundle(file); offset < bytes; offset = sizeOfBundle(file)) {
      appendPiece(file, offset, (await callAbout(context, worker, "get", { bundle, offset })).piece);
    }
    await readBundle(runtime, team.root, file, { workerId: worker.id, commits: [head], signal });
  } finally {
    rmSync(file, { force: true });
  }
}

/** The commit that a worktree's target is at here. Null if there is no such branch. */
export async function tipAtHome(context: Context, worktree: Pick<Worktree, "target">): Promise<string | null> {
  const target = await targetBranchOf(context, worktree);
  return (target && (await tipOfBranch(withoutHooks(context.runtime), context.team.root, target))?.commit) || null;
}

function inMebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024 / 1024)} MiB`;
}
