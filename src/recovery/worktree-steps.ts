import { existsSync } from "node:fs";
import { IntercomError } from "../base/errors.ts";
import { commandLine, hint, step } from "../base/next-step.ts";
import type { Worker, WorktreeStep } from "../ledger/workers.ts";
import { ifUnlocked, withSlot } from "../lifecycle/fence.ts";
import { mayLive } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { findWorker, isWorkerId, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { slotOf } from "../worker/slot.ts";
import { endWorktreeStep } from "../worker/worktree-step.ts";
import { noRecord } from "./no-record.ts";
import type { Examination, Pending, PendingWork, Recoverable, Recovered, Recovery } from "./recoverable.ts";

/** Worktrees whose making or removal stopped part of the way. Each goes by its worker's id. */
export const worktreeSteps: Recoverable = { accepts: isWorkerId, list, examine, recover };

type Outcome = Pick<Recovered, "outcome"> & Partial<Pick<Recovered, "terminal" | "stage" | "note">>;

const STOPPED: Readonly<Record<WorktreeStep["kind"], string>> = {
  checkout: "Its worktree was not fully checked out, so it was not started.",
  setup: "Its worktree is checked out, but its set-up or its start did not finish.",
  removal: "The removal of its worktree did not finish.",
};

function list(scope: TeamScope): PendingWork {
  const { workers } = scope.ledger;
  const unfinished = workers
    .withWorktreeStep(scope.team.id)
    .flatMap((worker) => ifUnlocked(scope, slotOf(worker), () => workers.find(worker.id)) ?? [])
    .flatMap(viewPending);
  return { fences: [], unfinished };
}

async function examine(context: Context): Promise<Examination> {
  const unfinished = list(context).unfinished.map((pending) => ({
    ...pending,
    evidence: evidenceOf(context, context.ledger.workers.find(pending.id)),
  }));
  return { fences: [], unfinished, otherCores: [] };
}

async function recover(context: Context, id: string, { abandon }: Recovery): Promise<Recovered> {
  const worker = findWorker(context, id);
  if (worker?.id !== id) throw noRecord(context.team.root, id);
  const outcome = await (abandon ? giveUp(context, worker) : goOn(context, worker));
  return { id, subject: worker.name, terminal: null, stage: null, note: null, ...outcome };
}

async function goOn(context: Context, worker: Worker): Promise<Outcome> {
  if (!worker.worktreeStep) return { outcome: "nothing_to_do" };
  if (worker.worktreeStep.kind === "removal") {
    const { forgetWorker } = await import("../worker/forget.ts");
    const { worktree } = await forgetWorker(context, worker);
    if (worktree?.removed !== false) return { outcome: "removed" };
    throw new IntercomError("wrong_state", `${worktree.path} is not removed. ${worktree.reason}`, {
      hint: hint`Mend that and give ${step("recover", { id: worker.id })} again, or keep what is left with ${step("recover", { id: worker.id, abandon: true })}.`,
    });
  }
  const { resumeWorker } = await import("../worker/resume.ts");
  const { terminal, stage, warnings } = await resumeWorker(context, worker);
  return { outcome: "opened", terminal, stage, note: warnings.join(" ") || null };
}

function giveUp(context: Context, named: Worker): Promise<Outcome> {
  return withSlot(context, slotOf(named), async () => {
    const worker = requireWorker(context, named.id);
    if (!worker.worktreeStep) return { outcome: "nothing_to_do" };
    endWorktreeStep(context, worker);
    const forget = step("worker forget", { name: worker.id });
    return { outcome: "abandoned", note: `Its worktree is left as it is. ${forget} removes it.` };
  });
}

function viewPending({ id, name, worktreeStep }: Worker): Pending[] {
  if (!worktreeStep) return [];
  const command = commandLine(step("recover", { id }));
  return [{ id, subject: name, terminal: null, stage: null, why: STOPPED[worktreeStep.kind], command }];
}

function evidenceOf({ runtime }: Context, worker: Worker | undefined): string[] {
  if (!worker?.worktree) return [];
  const { worktree, worktreeStep } = worker;
  const git = worktreeStep?.kind === "checkout" ? worktreeStep.git : undefined;
  return [
    `Its folder, ${worktree.path}, ${existsSync(worktree.path) ? "exists" : "does not exist"}.`,
    ...(git && mayLive(runtime, git) ? [`Git, process ${git.pid}, is still writing to it.`] : []),
    worktreeStep?.kind === "removal"
      ? "Continuing removes the rest, unless that would lose work."
      : "Continuing finishes the worktree, runs any set-up, and starts the worker.",
  ];
}
