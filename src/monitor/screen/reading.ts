// Reads what the table shows. Its cost doesn't grow with a team's history, as only the latest of that is listed.
import type { Task } from "../../ledger/tasks.ts";
import type { Worker } from "../../ledger/workers.ts";
import { type CoreSnapshot, snapshotOf, type TeamStatus } from "../../status/snapshot.ts";
import { type TaskStatus, viewTask } from "../../tasks/view.ts";
import { nameKey } from "../../team/names.ts";
import type { TeamScope } from "../../team/scope.ts";

/** How many closed workers, finished tasks and waiting tasks are listed, of each. */
const QUIET_ROWS = 20;

export interface Reading {
  readonly status: TeamStatus;
  readonly tasks: readonly TaskStatus[];
  /** How many more of those there are. */
  readonly unlisted: number;
}

/** With a filter, the quiet rows are the latest whose names or states hold it. */
export function readTeam(scope: TeamScope, core: CoreSnapshot, filter: string): Reading {
  const { ledger, team } = scope;
  const key = nameKey(filter);
  const closed = ledger.workers.lastClosed(team.id, "closed".includes(key) ? "" : key, QUIET_ROWS);
  const waiting = ledger.tasks.firstWaiting(team.id, key, QUIET_ROWS);
  const settled = ledger.tasks.lastSettled(team.id, key, QUIET_ROWS);
  const tasks: Task[] = [...ledger.tasks.begun(team.id), ...waiting.rows, ...settled.rows];
  const authors = tasks.flatMap(
    ({ authorId, settled }) => (!settled && authorId && ledger.workers.find(authorId)) || [],
  );
  const making = ledger.workers.withWorktreeStep(team.id).filter(({ forgotten }) => !forgotten);
  const all: Worker[] = [...ledger.workers.open(team.id), ...making, ...authors, ...closed.rows];
  const workers = [...new Map(all.map((worker) => [worker.id, worker])).values()];
  return {
    status: snapshotOf(scope, core, { workers }),
    tasks: tasks.map((task) => viewTask(scope, task)),
    unlisted: closed.more + waiting.more + settled.more,
  };
}
