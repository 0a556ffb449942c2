import { commandLine, step } from "../base/next-step.ts";
import { tokensOf } from "../hosts/usage.ts";
import { noticeWithKey, notifyCoordinator } from "../mail/post.ts";
import type { TeamScope } from "../team/scope.ts";
import { readUsage } from "./usage.ts";

/** Tells the coordinator of each worker without a task that has passed the budget, once for each size of the budget. */
export function noticeBudgets(scope: TeamScope, budget: number | null): void {
  if (budget === null) return;
  const { ledger, team } = scope;
  for (const worker of ledger.workers.open(team.id)) {
    const key = `budget ${worker.id} ${budget}`;
    if (ledger.tasks.unsettledOf(worker.id) || noticeWithKey(scope, key)) continue;
    const used = tokensOf(readUsage(scope, worker)) ?? 0;
    if (used <= budget) continue;
    const close = commandLine(step("worker close", { names: [worker.name] }));
    const text = `${worker.name} has used ${used} tokens, and budget.tokens is ${budget}. It has not been stopped. Tell it to finish, or end it with \`${close}\`.`;
    notifyCoordinator(scope, { about: worker.id, reason: "budget", key, text });
  }
}
