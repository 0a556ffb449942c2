// Git's account of workers' worktrees. Only a cancellation throws here: any other failure makes an account unknown.

import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { mapAtOnce } from "../base/at-once.ts";
import { cancelled, hasCode, IntercomError, messageOf } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { GitAccount, KnownAccount } from "../git/account.ts";
import { CONTAINED, compare, tipOf } from "../git/comparison.ts";
import type { RegisteredTree } from "../git/git.ts";
import { type Inspection, inspecting } from "../git/inspection.ts";
import { hasOwnCommit } from "../git/own-commits.ts";
import { registeredTree } from "../git/registered-tree.ts";
import type { GitState, Worktree } from "../git/types.ts";
import { assertNoRebase, workingStateOf } from "../git/working-state.ts";
import type { Worker } from "../ledger/workers.ts";
import type { ProjectScope } from "../project/settings.ts";
import { recordedTargetOf } from "./merged.ts";
import { whyUnheard, worktreeOf } from "./remote-state.ts";
import { targetBranchOf } from "./target.ts";

const READING_MS = 60_000;
const FILES_IN_ACCOUNT = 20;
const FILES_IN_HANDOFF = 100;

export type AccountScope = ProjectScope & { readonly signal?: AbortSignal | undefined };
export type WorktreeWorker = Worker & { readonly worktree: Worktree };

/** A branch that exists, with the commit that it is at. */
export interface Target {
  readonly branch: string;
  readonly tip: string;
}

/** By worker id, for those that have a worktree. Those that git has not read within `limitMs` are unknown. */
export async function readAccounts(
  scope: AccountScope,
  workers: readonly Worker[],
  limitMs: number = READING_MS,
): Promise<Map<string, GitAccount>> {
  // Not `AbortSignal.timeout`, which Node 20 may collect before it fires when only `AbortSignal.any` holds it.
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), limitMs);
  const signal = AbortSignal.any([limit.signal, ...(scope.signal ? [scope.signal] : [])]);
  // Each running git listens to it.
  setMaxListeners(0, signal);
  const owners = workers.flatMap((worker): WorktreeWorker | [] => {
    const worktree = worktreeOf(worker);
    return worktree ? { ...worker, worktree } : [];
  });
  const readAll = (inspection: Inspection): Promise<GitAccount[]> => {
    const targets = new Map<string, Promise<Target | undefined>>();
    return mapAtOnce(owners, 2 * availableParallelism(), async (worker) => {
      const key = JSON.stringify([worker.worktree.target, worker.worktree.home?.tip]);
      const target = targets.get(key) ?? findTarget(scope, inspection, worker.worktree);
      targets.set(key, target);
      const read = worker.remote ? remoteAccountOf : accountOf;
      return target.then((found) => read(scope, inspection, worker, found)).catch(unknown);
    });
  };
  const accounts = await inspecting({ runtime: scope.runtime, signal }, scope.team.root, readAll).catch(
    (error: unknown) => owners.map(() => unknown(error)),
  );
  clearTimeout(timer);
  // Thrown only now, when every git process has ended.
  if (scope.signal?.aborted) throw cancelled();
  return new Map(owners.map(({ id }, index) => [id, accounts[index] as GitAccount]));
}

/** What a handoff keeps of its worktree. It never throws, so git can't block a handoff. */
export function readHandoffState({ runtime, team }: ProjectScope, worker: WorktreeWorker): Promise<GitState> {
  const read = async (inspection: Inspection): Promise<GitState> => {
    const { head, branch, uncommitted } = await workingStateOf(inspection, wholeTreeOf(inspection, worker));
    const commits = await inspection.commits.git(["rev-list", "--count", `${worker.worktree.base}..${head}`, "--"]);
    return {
      known: true,
      branch,
      commitsAhead: Number(commits),
      uncommitted: uncommitted.slice(0, FILES_IN_HANDOFF).map(({ path }) => path),
      uncommittedCount: uncommitted.length,
    };
  };
  return inspecting({ runtime }, team.root, read).catch(unknown);
}

export async function findTarget(
  scope: ProjectScope,
  inspection: Inspection,
  worktree: Worktree,
): Promise<Target | undefined> {
  const { home, target } = worktree;
  if (home) return home.tip ? { branch: target ?? "HEAD", tip: home.tip } : undefined;
  const branch = await targetBranchOf(scope, worktree);
  const tip = branch === null ? undefined : await tipOf(inspection, branch);
  return branch !== null && tip !== undefined ? { branch, tip } : undefined;
}

/** In half a checkout, the missing files would look like the worker's deletions. */
export function wholeTreeOf({ repository }: Inspection, { worktree, worktreeStep }: WorktreeWorker): RegisteredTree {
  if (worktreeStep?.kind !== "checkout" && worktreeStep?.kind !== "removal") {
    return registeredTree(repository, worktree.path);
  }
  const done = worktreeStep.kind === "checkout" ? "made" : "removed";
  throw new IntercomError("wrong_state", `Its worktree is only partly ${done}.`, {
    hint: hint`If no command is at work on it, see ${step("recover")}.`,
  });
}

async function accountOf(
  scope: ProjectScope,
  inspection: Inspection,
  worker: WorktreeWorker,
  target: Target | undefined,
): Promise<GitAccount> {
  const { base } = worker.worktree;
  const tree = wholeTreeOf(inspection, worker);
  assertNoRebase(tree);
  const state = await workingStateOf(inspection, tree);
  const { head, branch, uncommitted } = state;
  return {
    known: true,
    branch,
    head,
    ...(await standingOf(scope, inspection, { head, base, target }, () => hasOwnCommit(state, base))),
    uncommitted: uncommitted.length,
    uncommittedFiles: uncommitted.slice(0, FILES_IN_ACCOUNT).map(({ path }) => path),
    ...(state.merging.length > 0 && { merging: true }),
  };
}

/** Its machine has read the worktree, but only this one knows where the target is now, and what has been merged. */
async function remoteAccountOf(
  scope: ProjectScope,
  inspection: Inspection,
  { remote, worktree: { base } }: WorktreeWorker,
  target: Target | undefined,
): Promise<GitAccount> {
  const { git, worktree, state } = remote?.seen ?? {};
  const why = remote && (state !== "closed" || remote.trouble) ? whyUnheard(scope.runtime, remote) : undefined;
  if (why || !git) return { known: false, why: why ?? `${remote?.name} has not read it yet.` };
  if (!git.known) return git;
  if ((await inspection.commits.ask(["cat-file", "-e", git.head])).yes) {
    return { ...git, ...(await standingOf(scope, inspection, { head: git.head, base, target }, () => git.committed)) };
  }
  const named = { ...git, target: git.target && (target?.branch ?? null) };
  return worktree?.home?.tip === target?.tip ? named : { ...named, conflicts: null, conflictingFiles: [] };
}

type Standing = Pick<
  KnownAccount,
  "target" | "committed" | "ahead" | "added" | "removed" | "merged" | "conflicts" | "conflictingFiles"
>;

/** `isOwn` tells a commit of the worker's that the target holds from one of the target's that it only caught up with. */
async function standingOf(
  scope: ProjectScope,
  inspection: Inspection,
  { head, base, target }: { readonly head: string; readonly base: string; readonly target: Target | undefined },
  isOwn: () => boolean | Promise<boolean>,
): Promise<Standing> {
  const recorded = await recordedTargetOf(scope, inspection, head);
  const { contained, squashed, ahead, added, removed, conflicts } =
    recorded === undefined ? await compare(inspection, target?.tip ?? base, head) : CONTAINED;
  const isPlainAncestor = contained && !squashed && recorded === undefined;
  const committed = head !== base && (!isPlainAncestor || (await isOwn()));
  return {
    target: (committed ? recorded : undefined) ?? target?.branch ?? null,
    committed,
    ahead,
    added,
    removed,
    merged: committed && contained,
    conflicts: conflicts && conflicts.length > 0,
    conflictingFiles: conflicts?.slice(0, FILES_IN_ACCOUNT) ?? [],
  };
}

function unknown(error: unknown): { known: false; why: string } {
  return { known: false, why: hasCode(error, "cancelled") ? "git took too long." : messageOf(error) };
}
