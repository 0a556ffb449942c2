// Before a worker runs again, its worktree is checked, and finished or made again if it isn't whole.
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { printableLine, shortId } from "../base/text.ts";
import { assertUsable } from "../git/create-worktree.ts";
import { gitRuntime } from "../git/git.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import type { Checkout } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import { inspectFolder } from "../git/worktree-folder.ts";
import { type Head, headOf, nameNow } from "../git/worktree-head.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { assertGitEnded, readyWorktree, trustedSetup, variableWarnings } from "./ready-worktree.ts";
import { beginWorktreeStep, endWorktreeStep, isUnfinishedStart } from "./worktree-step.ts";

/** Returns warnings. An unfinished start keeps its step, which ends when its first run is saved. */
export async function restoreWorktree(context: Context, worker: Worker, worktree: Worktree): Promise<string[]> {
  assertNotBeingRemoved(worker);
  await assertGitEnded(context, worker);
  const project = await projectCheckout(gitRuntime(context), context.team.root);
  const folder = inspectFolder(project.repository, worktree.path);
  assertUsable(folder, worktree.path);
  const variables = variableWarnings(context, project, worktree);
  if (folder.kind === "whole" && !worker.worktreeStep) return variables;

  trustedSetup(context);
  const { begun, note } =
    folder.kind === "missing" && !isFirstCheckout(context, worker)
      ? await beginRemaking(context, project, worker, worktree)
      : beginFinishing(context, worker, folder.kind === "whole");
  const warnings = await readyWorktree(context, project, begun, begun.worktree ?? worktree);
  if (!isUnfinishedStart(context, begun)) endWorktreeStep(context, begun);
  return [note, ...warnings, ...variables];
}

interface Begun {
  readonly begun: Worker;
  readonly note: string;
}

function isFirstCheckout(context: Context, worker: Worker): boolean {
  return worker.worktreeStep?.kind === "checkout" && !worker.worktreeStep.head && isUnfinishedStart(context, worker);
}

function beginFinishing(context: Context, worker: Worker, isCheckedOut: boolean): Begun {
  const goesOn = isCheckedOut || worker.worktreeStep?.kind === "checkout";
  return {
    begun: goesOn ? worker : beginWorktreeStep(context, worker, { kind: "checkout" }),
    note: "An earlier command left its worktree unfinished. It has now been finished.",
  };
}

/** What was checked out is saved first, as git's old record of the worktree goes before the new one is made. */
async function beginRemaking(context: Context, project: Checkout, worker: Worker, worktree: Worktree): Promise<Begun> {
  const runtime = gitRuntime(context);
  const { worktreeStep, createdMs } = worker;
  const saved = worktreeStep?.kind === "checkout" ? worktreeStep.head : undefined;
  const head = saved ?? (await headOf(runtime, project, worktree, createdMs));
  const renamed = worktree.detached ? undefined : await nameNow(runtime, project, worktree.branch, createdMs);
  const current = { ...worker, worktree: { ...worktree, branch: renamed ?? worktree.branch } };
  const begun = context.ledger.durably(() => {
    context.ledger.workers.update(worker, { worktree: current.worktree });
    return beginWorktreeStep(context, current, { kind: "checkout", ...(head && { head }) });
  });
  return { begun, note: describeRemaking(worktree, head) };
}

function describeRemaking({ branch, base }: Worktree, head: Head | undefined): string {
  return head
    ? `Its worktree was missing, and was made again from ${printableLine(head.branch ?? shortId(head.commit))}.`
    : `Its worktree and its branch ${branch} were missing. Both were made anew at its base, ${shortId(base)}, without any later commits.`;
}

function assertNotBeingRemoved({ id, name, worktreeStep }: Worker): void {
  if (worktreeStep?.kind !== "removal") return;
  throw new IntercomError("wrong_state", `The worktree of ${name} is partly removed.`, {
    hint: hint`Finish removing it with ${step("recover", { id })}, and start a new worker.`,
  });
}
