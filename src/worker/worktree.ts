// A worker's own worktree, from its start to its removal.

import { existsSync, mkdirSync, readlinkSync } from "node:fs";
import { realPathIfExists } from "../base/paths.ts";
import { readTerminals } from "../core-client/inventory.ts";
import { ensureWorktree, planWorktree, type WorktreePlan } from "../git/create-worktree.ts";
import { gitRuntime } from "../git/git.ts";
import { type Occupant, type Removal, removeWorktree } from "../git/remove-worktree.ts";
import { hasBranch } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { withRepositoryLock } from "./repository-lock.ts";

/**
 * Gives a new worker a worktree. `saveWorker` is called before git creates anything, so that even a crash
 * leaves no worktree that the ledger doesn't know.
 */
export function giveWorktree(
  context: Context,
  planned: Worker,
  base: string | undefined,
  saveWorker: (worker: Worker) => void,
): Promise<{ worker: Worker; warnings: string[] }> {
  return withRepositoryLock(context, async () => {
    const { worktree, cwd, warnings } = await planFor(context, planned, base);
    const worker = { ...planned, worktree, cwd };
    saveWorker(worker);
    return { worker, warnings: [...warnings, ...(await make(context, worktree, cwd))] };
  });
}

export function planFor(context: Context, { name, cwd }: Worker, base: string | undefined): Promise<WorktreePlan> {
  const reserved = context.ledger.workers.many("worktree IS NOT NULL").flatMap(({ worktree }) => worktree?.path ?? []);
  return planWorktree(gitRuntime(context), { root: context.team.root, name, cwd, base, reserved });
}

/** For a resume: a worktree whose folder has gone is made again from its branch or, without that, from its base. */
export async function restoreWorktree(context: Context, worktree: Worktree, cwd: string): Promise<string[]> {
  if (existsSync(worktree.path)) return [];
  const { branch, base } = worktree;
  return withRepositoryLock(context, async () => {
    const warning = (await hasBranch(gitRuntime(context), context.team.root, branch))
      ? `Its worktree was missing, and was made again from ${branch}.`
      : `Its worktree and its branch ${branch} were missing. Both were made anew at its base, ${base.slice(0, 12)}, without any later commits.`;
    return [warning, ...(await make(context, worktree, cwd))];
  });
}

/** Removes the worktree if nothing would be lost, and no live terminal works in it. */
export async function releaseWorktree(context: Context, worktree: Worktree): Promise<Removal> {
  const occupants = await occupantsOf(context);
  return removeWorktree(gitRuntime(context), context.team.root, worktree, occupants);
}

/** For a start that failed before anything ran in the worktree. Returns whether its folder is gone. */
export async function takeBackWorktree(context: Context, worktree: Worktree): Promise<boolean> {
  await removeWorktree(gitRuntime(context), context.team.root, worktree, []);
  return !existsSync(worktree.path);
}

async function make(context: Context, worktree: Worktree, cwd: string): Promise<string[]> {
  const { team, config } = context;
  const warnings = await ensureWorktree(gitRuntime(context), team.root, worktree, config.worktree.copy);
  // Git has no empty or untracked folders.
  mkdirSync(cwd, { recursive: true });
  return warnings;
}

/**
 * The folders in use by every live local terminal, whoever started it: where it began, and where its programs are now.
 * Core reports paths without resolving links, so that is done here.
 */
async function occupantsOf(context: Context): Promise<Occupant[]> {
  const terminals = await readTerminals(await context.core());
  const inTerminals = [...terminals.values()]
    .filter(({ state, address }) => state === "live" && !address.includes("/"))
    .flatMap(({ address, cwd, pid, foreground }) =>
      [cwd, foreground?.cwd, folderOfProcess(pid)].flatMap((folder) =>
        folder ? [{ who: `Terminal ${address}`, folder: realPathIfExists(folder) }] : [],
      ),
    );
  return [...inTerminals, { who: "This command", folder: context.runtime.cwd }];
}

/** Core's own view is up to half a second old, and shows only the foreground. */
function folderOfProcess(pid: number | null): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return undefined;
  }
}
