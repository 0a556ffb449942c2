// `budget.tokens`: a task that has used more is held, until someone grants it as much again.
import { step } from "../base/next-step.ts";
import { tokensOf } from "../hosts/usage.ts";
import { INTERCOM } from "../ledger/messages.ts";
import { isFinished, type Task } from "../ledger/tasks.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import { readTaskUsage } from "../worker/usage.ts";
import { hold, mailWorker, unlessRevised } from "./change.ts";
import { workerInTurn } from "./names.ts";
import type { Step } from "./step.ts";

const STOP =
  "Your task has used up its budget of tokens. Stop now: end your turn, and make no report. You will be told if you may go on.";

export function isOverBudget(context: Context, task: Task): boolean {
  const { tokens } = context.config.budget;
  return tokens !== null && !isFinished(task) && tokensUsed(context, task) > (task.budgetFrom ?? 0) + tokens;
}

export function tokensUsed(scope: TeamScope, task: Task): number {
  return tokensOf(readTaskUsage(scope, task)) ?? 0;
}

/** A hold stops only the board, so an agent that is in the middle of a turn is also told to stop. */
export function budgetStep(task: Task): Step {
  const run = (context: Context): void => {
    const { tokens } = context.config.budget;
    const text = `It has used ${tokensUsed(context, task)} tokens, and budget.tokens is ${tokens}. A retry lets it use ${tokens} more.`;
    unlessRevised(context, task, (current) => {
      const worker = workerInTurn(context, current);
      const next = step("task retry", { name: task.name });
      hold(context, current, { reason: "budget", text, next, ...(worker && { workerId: worker.id }) });
      if (worker?.activity === "working") mailWorker(context, worker.id, INTERCOM, STOP);
    });
  };
  return { kind: "step", name: "hold budget", task, run };
}
