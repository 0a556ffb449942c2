// What a coordinator that has been restarted or compacted is told of the work that it has handed over.
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

const TASKS_NAMED = 30;

/** The open workers that the coordinator leads by itself. It must not close or merge a task's. */
export function workersOffBoard({ ledger, team }: TeamScope): Worker[] {
  return ledger.workers.open(team.id).filter(({ id }) => !ledger.tasks.unsettledOf(id));
}

/** Undefined if no task is open. Held tasks come first, as their notices may have been forgotten. */
export function aboutBoard({ ledger, team }: TeamScope): string | undefined {
  const tasks = ledger.tasks.unsettled(team.id).toSorted((one, other) => rankOf(one) - rankOf(other));
  if (tasks.length === 0) return undefined;
  const named = tasks
    .slice(0, TASKS_NAMED)
    .map(({ name, state, hold }) => `${JSON.stringify(name)} (${hold ? `held: ${hold.reason}` : state})`);
  const more = tasks.length > TASKS_NAMED ? `, and ${tasks.length - TASKS_NAMED} more` : "";
  const next = tasks.some(({ hold }) => hold)
    ? "intercom_worker_status says what ends each hold."
    : "intercom_worker_status has more.";
  return `Your Intercom plan has these open tasks: ${named.join(", ")}${more}. Intercom moves them along, and mails you a question, a hold or the plan's end. ${next}`;
}

function rankOf({ hold, state }: Task): number {
  return hold ? 0 : state === "waiting" ? 2 : 1;
}
