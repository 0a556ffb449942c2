// Takes the tasks that finished long ago off the board.
import { step } from "../base/next-step.ts";
import { writeInTurns } from "../ledger/in-turns.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Context } from "../team/context.ts";
import { eraseFromPlanEnd, eraseTaskTexts, planEndsOf } from "../worker/purge/task-texts.ts";
import { hold, type Kept, kept } from "./kept.ts";

export interface DroppedTask {
  readonly id: string;
  readonly name: string;
}

/** `staying` are the ids of the workers that `clean` keeps, or that have a worktree or a branch left. */
export async function dropTasks(
  { ledger, team, signal }: Context,
  finishedByMs: number,
  staying: ReadonlySet<string | null>,
  dryRun: boolean,
): Promise<{ dropped: DroppedTask[]; kept: Kept[] }> {
  const old = ledger.tasks
    .settledBy(team.id, finishedByMs)
    .filter(({ authorId, reviewerId }) => [authorId, reviewerId].every((id) => id === null || !staying.has(id)));
  const result: { dropped: DroppedTask[]; kept: Kept[] } = { dropped: [], kept: [] };
  const planEndOf = old.length > 0 && !dryRun ? planEndsOf(ledger, team.id) : undefined;
  const drop = (task: Task): void => {
    const { id, name } = task;
    const [later] = ledger.tasks.dependentsOf(task);
    if (later) {
      const because = hold("task", `The task ${later.name} comes after it.`, step("task show", { name: later.name }));
      result.kept.push(kept(null, "task", name, because));
      return;
    }
    result.dropped.push({ id, name });
    if (dryRun) return;
    // Without the task's row, a purge of its workers could no longer find these copies.
    eraseTaskTexts(ledger, task);
    eraseFromPlanEnd(ledger, task, planEndOf?.(task));
    ledger.taskEntries.remove("taskId = ?", id);
    ledger.tasks.remove("id = ?", id);
  };
  if (dryRun) old.forEach(drop);
  else await writeInTurns(ledger, old, drop, signal);
  return result;
}
