// A new worker's worktree, from its plan to the worker's first run.
import { relative } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { discardWorktree } from "../git/discard-worktree.ts";
import { gitRuntime } from "../git/git.ts";
import { planWorktree, type WorktreePlan } from "../git/plan-worktree.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import type { Worktree } from "../git/types.ts";
import type { Worker } from "../ledger/workers.ts";
import { releasePort } from "../project/ports.ts";
import type { Context } from "../team/context.ts";
import { findWorker } from "../team/names.ts";
import type { Plan, StartRequest } from "./plan.ts";
import { readyWorktree, trustedSetup, variableWarnings } from "./ready-worktree.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { restoreWorktree } from "./restore-worktree.ts";
import { differenceFrom } from "./same-start.ts";
import { beginWorktreeStep } from "./worktree-step.ts";

type WorktreeChoices = Pick<StartRequest, "base" | "detached" | "target" | "isBaseFromHome">;

interface Readied {
  readonly worker: Worker;
  readonly warnings: string[];
}

/**
 * Gives a new worker a worktree. `saveWorker` is called before git creates anything, so that even a crash
 * leaves no worktree that the ledger doesn't know. The worker's step is left for its first run to end.
 */
export async function giveWorktree(
  context: Context,
  planned: Worker,
  choices: WorktreeChoices,
  saveWorker: (worker: Worker) => void,
): Promise<Readied> {
  const project = await projectCheckout(gitRuntime(context), context.team.root);
  const { worker, worktree, warnings } = await withRepositoryLock(context, async () => {
    const { worktree, cwd, warnings } = await planFor(context, planned, choices);
    const worker: Worker = { ...planned, worktree, worktreeStep: { kind: "checkout" }, cwd };
    saveWorker(worker);
    return { worker, worktree, warnings };
  });
  const later = await readyWorktree(context, project, worker, worktree);
  return { worker, warnings: [...warnings, ...later, ...variableWarnings(context, project, worktree)] };
}

/** Refuses whatever is sure to fail, and changes nothing. */
export function planFor(
  context: Context,
  { name, cwd }: Worker,
  { base, detached, target, isBaseFromHome }: WorktreeChoices,
): Promise<WorktreePlan> {
  trustedSetup(context);
  const reserved = context.ledger.workers.many("worktree IS NOT NULL").flatMap(({ worktree }) => worktree?.path ?? []);
  const request = { root: context.team.root, name, cwd, base, detached, target, isBaseFromHome, reserved };
  return planWorktree(gitRuntime(context), { ...request, findWorker: (named) => findWorker(context, named) });
}

/** Finishes the worktree of a start that stopped, if this start asks for the same. */
export async function continueWorktree(
  context: Context,
  begun: Worker,
  plan: Plan,
  request: StartRequest,
): Promise<Readied> {
  const { id, name, worktree } = begun;
  const difference =
    differenceFrom(context, begun, plan, request.worktree ?? false) ??
    differenceInWorktree(begun, await planFor(context, plan.worker, request), request);
  if (worktree && difference === undefined) {
    return { worker: begun, warnings: await restoreWorktree(context, begun, worktree) };
  }
  throw new IntercomError("name_taken", `${name} has an unfinished start with another ${difference}.`, {
    hint: hint`Finish that one with ${step("recover", { id })}, drop it with ${step("worker forget", { name: id })}, or choose another name.`,
  });
}

function differenceInWorktree(
  { worktree: begun, cwd }: Worker,
  { worktree: asked, cwd: askedCwd }: WorktreePlan,
  { base, target }: WorktreeChoices,
): string | undefined {
  if (!begun || relative(begun.path, cwd) !== relative(asked.path, askedCwd)) return "folder";
  if (begun.detached !== asked.detached || (base !== undefined && begun.base !== asked.base)) return "base";
  return target !== undefined && begun.target !== target ? "target" : undefined;
}

/** For the command that made the worktree, once its start has failed. Returns whether the worktree is gone. */
export async function takeBackWorktree(context: Context, worker: Worker, worktree: Worktree): Promise<boolean> {
  const runtime = gitRuntime(context);
  const project = await projectCheckout(runtime, context.team.root);
  // If this is cut short, what is left is an unfinished start.
  beginWorktreeStep(context, worker, { kind: "checkout" });
  const isGone = await discardWorktree(runtime, project, worktree, (work) => withRepositoryLock(context, work));
  if (isGone) releasePort(context, worktree.path);
  return isGone;
}
