import { isDeepStrictEqual } from "node:util";
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { describe } from "../lifecycle/condition.ts";
import { closeStep } from "../lifecycle/fence.ts";
import { workerOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Plan } from "./plan.ts";
import { wholeTask } from "./show.ts";

/** Refuses to finish an earlier start that differs from this one. Its program is already running as first asked. */
export function assertSameStart(scope: TeamScope, record: TerminalRun, plan: Plan, inWorktree: boolean): void {
  const difference = differenceFrom(scope, workerOf(scope, record), plan, inWorktree);
  if (difference === undefined) return;
  throw new IntercomError("name_taken", `${describe(record)} has an unfinished start with another ${difference}.`, {
    hint: hint`Finish that one with ${step("recover", { id: record.id })}, end it with ${closeStep(record)}, or choose another name.`,
  });
}

/** Names one thing in which a start differs from the one that saved `begun`. */
export function differenceFrom(
  scope: TeamScope,
  begun: Worker,
  { worker: asked, briefing }: Plan,
  inWorktree: boolean,
): string | undefined {
  const same = {
    task: briefing === null || briefing.toWellFormed() === wholeTask(scope, begun),
    agent: asked.agent === begun.agent,
    command: isDeepStrictEqual(asked.args, begun.args),
    model: asked.model === begun.model,
    role: asked.role === begun.role,
    folder: begun.worktree ? inWorktree : !inWorktree && asked.cwd === begun.cwd,
  };
  return Object.entries(same).find(([, isSame]) => !isSame)?.[0];
}
