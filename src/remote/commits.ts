// Sends commits to another machine's clone, and fetches a worker's from there. Only what is missing crosses.

import { rmSync } from "node:fs";
import { basename } from "node:path";
import { hasCode } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { pinCommit, pinOf, tipOfBranch } from "../git/build-merge.ts";
import { deletePinsOf, isShallow, readBundle, sampleOfHistory, wholeCommits, writeBundle } from "../git/bundles.ts";
import { withoutHooks } from "../git/git.ts";
import { refNames } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
import { targetBranchOf } from "../worker/target.ts";
import { type InputOf, PIECE_BYTES } from "./actions.ts";
import { appendPiece, bundleFile, readPiece, sizeOfBundle } from "./bundle-files.ts";
import { call, callAbout, machineOfWorker } from "./call.ts";

/** Also checks that the machine answers, when there is nothing to send. */
export async function sendCommits(
  context: Context,
  machine: Machine,
  given: readonly (string | null)[],
  target: InputOf<"have">["target"] = null,
): Promise<void> {
  const { team, signal, client } = context;
  const runtime = withoutHooks(context.runtime);
  const about = target ? context.ledger.workers.find(target.worker) : undefined;
  const wanted = [...new Set([...given, target?.tip].filter((commit) => typeof commit === "string"))];
  const samples = await Promise.all(wanted.map((commit) => sampleOfHistory(runtime, team.root, commit)));
  // A sample follows first parents, so it lacks the worker's own commits that the target has merged.
  const offered = [...new Set([...samples.flat(), ...(about ? await sharedWith(context, about) : [])])];
  const there = await call(context, machine, "have", { commits: offered, target }, { about });
  const have = offered.filter((commit) => there.commits.includes(commit));
  const commits = wanted.filter((commit) => !have.includes(commit));
  if (commits.length === 0) return;

  const bundle = newId("b");
  const file = bundleFile(context, bundle);
  try {
    await writeBundle(runtime, team.root, file, { id: bundle, commits, have, signal }).finally(() =>
      // `clean` lists a pin that stays.
      deletePinsOf(runtime, team.root, bundle).catch(() => undefined),
    );
    const bytes = sizeOfBundle(file);
    if (bytes > PIECE_BYTES)
      client.options.onProgress?.(`Sending ${inMebibytes(bytes)} of commits to ${machine.name}.`);
    for (let offset = 0; offset < bytes; offset += PIECE_BYTES) {
      const brings = offset + PIECE_BYTES >= bytes ? { commits, target } : { commits: null, target: null };
      await call(context, machine, "put", { bundle, offset, piece: readPiece(file, offset), ...brings }, { about });
    }
  } catch (error) {
    throw await blamingShallow(context, error, there.isShallow ? machine : undefined);
  } finally {
    rmSync(file, { force: true });
  }
}

/** Gives the worker's machine the commit that its target is at, so that its diff and its account go by that. */
export async function sendTarget(context: Context, { id }: Worker, others: readonly string[] = []): Promise<void> {
  const worker = requireWorker(context, id);
  const worktree = worker.remote?.seen?.worktree;
  const tip = worktree ? await tipAtHome(context, worktree) : null;
  const target = tip === null || tip === worktree?.home?.tip ? null : { worker: id, tip };
  if (target || others.length > 0) await sendCommits(context, machineOfWorker(context, worker), others, target);
}

/** Afterwards the team's repository has the commit, and it is pinned. */
export async function fetchCommit(context: Context, worker: Worker, head: string): Promise<void> {
  await fetchUnpinned(context, worker, head);
  await pinCommit(withoutHooks(context.runtime), context.team.root, worker.id, head);
}

/** For a commit that is only to be looked at. */
export async function fetchUnpinned(context: Context, worker: Worker, head: string): Promise<void> {
  const { team, signal, client } = context;
  const runtime = withoutHooks(context.runtime);
  if ((await wholeCommits(runtime, team.root, [head])).length > 0) return;
  const have = await sharedWith(context, worker);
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
    await readBundle(runtime, team.root, file, { commits: [head], signal });
  } catch (error) {
    throw await blamingShallow(context, error);
  } finally {
    rmSync(file, { force: true });
  }
}

/** The commits here that have crossed for this worker, either way. */
async function sharedWith({ runtime, team }: Context, { id, remote }: Worker): Promise<string[]> {
  const pins = await refNames(withoutHooks(runtime), team.root, [
    "--sort=-committerdate",
    "--count=100",
    pinOf(id, ""),
  ]);
  const { base, home } = remote?.seen?.worktree ?? {};
  const commits = new Set([base ?? [], home?.tip ?? [], pins.map((ref) => basename(ref))].flat());
  return wholeCommits(withoutHooks(runtime), team.root, [...commits]);
}

/** A bundle takes for granted that a repository has all the history of its commits. A shallow clone may not. */
async function blamingShallow({ runtime, team }: Context, error: unknown, shallow?: Machine): Promise<unknown> {
  if (!hasCode(error, "wrong_state")) return error;
  const clones = [
    ...((await isShallow(withoutHooks(runtime), team.root)) ? [team.root] : []),
    ...(shallow ? [`${shallow.name}:${shallow.root}`] : []),
  ];
  if (clones.length === 0) return error;
  return error.with({
    hint: `A shallow clone can lack commits that this needs. Run \`git fetch --unshallow\` in ${clones.join(" and in ")}, then try again.`,
  });
}

/** The commit that a worktree's target is at here. Null if there is no such branch. */
export async function tipAtHome(context: Context, worktree: Pick<Worktree, "target">): Promise<string | null> {
  const target = await targetBranchOf(context, worktree);
  return (target && (await tipOfBranch(withoutHooks(context.runtime), context.team.root, target))?.commit) || null;
}

function inMebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024 / 1024)} MiB`;
}
