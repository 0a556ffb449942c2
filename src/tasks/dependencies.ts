// Turns the names in a plan's `after` into ids, and refuses a plan that could never finish.
import { closest } from "fastest-levenshtein";
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { shorten } from "../base/text.ts";
import type { Task } from "../ledger/tasks.ts";
import { nameKey } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { findTask } from "./names.ts";

const NAMES_IN_A_CYCLE = 12;

/** Gives a fault the place of the plan's task with that index, and of that key in it. */
export type Place = (index: number, key: string, fault: IntercomError) => IntercomError;

export function placing<T>(place: Place, index: number, key: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof IntercomError ? place(index, key, error) : error;
  }
}

/** For each new task of the plan, the ids that it depends on. A name means a task of the plan, or else of the board. */
export function dependenciesOf(
  scope: TeamScope,
  plan: readonly { readonly after?: readonly string[] | undefined }[],
  rows: readonly { readonly task: Task; readonly isNew: boolean }[],
  place: Place,
): string[][] {
  const inPlan = new Map(rows.map(({ task }) => [task.nameKey, task]));
  const find = (name: string): Task | undefined => inPlan.get(nameKey(name)) ?? findTask(scope, name.trim());
  // A name can hold a comma, so an entry is first tried whole.
  const namesIn = (entry: string): string[] => (find(entry) ? [entry] : entry.split(",").filter((name) => name.trim()));
  const idOf = (name: string): string => assertUsable(find(name), name, inPlan).id;
  const after = rows.map(({ isNew }, index) => {
    const names = isNew ? (plan[index]?.after ?? []).flatMap(namesIn) : [];
    return placing(place, index, "after", () => [...new Set(names.map(idOf))]);
  });

  const indexOf = new Map(rows.map(({ task }, index) => [task.id, index]));
  const cycle = findCycle(after.map((ids) => ids.flatMap((id) => indexOf.get(id) ?? [])));
  if (cycle[0] === undefined) return after;
  const names = [...cycle, cycle[0]].map((index) => rows[index]?.task.name);
  const shown = names.length > NAMES_IN_A_CYCLE ? [...names.slice(0, NAMES_IN_A_CYCLE), "…"] : names;
  const fault = new IntercomError("invalid_input", `The tasks form a cycle: ${shown.join(" after ")}.`, {
    hint: "Remove one of these dependencies.",
  });
  throw place(cycle[0], "after", fault);
}

function assertUsable(task: Task | undefined, name: string, inPlan: ReadonlyMap<string, Task>): Task {
  if (task === undefined) {
    const given = shorten(name.trim(), LIMITS.nameCharacters);
    const names = [...inPlan.values()].map((each) => each.name);
    throw new IntercomError("invalid_input", `There is no task named "${given}" to come after.`, {
      hint: names.length > 1 ? `Did you mean "${closest(given, names)}"?` : "Add that task first.",
    });
  }
  if (task.state !== "dropped") return task;
  throw new IntercomError("invalid_input", `The task ${task.name} was dropped, so nothing can come after it.`, {
    hint: "Remove that dependency, or add the task again first.",
  });
}

/** The nodes of one cycle, in order. Empty if there is none. `needs` lists what each node depends on. */
function findCycle(needs: readonly (readonly number[])[]): number[] {
  const finished = new Set<number>();
  const path = new Set<number>();
  const visit = (node: number): number[] => {
    if (path.has(node)) return [...path].slice([...path].indexOf(node));
    if (finished.has(node)) return [];
    path.add(node);
    for (const needed of needs[node] ?? []) {
      const cycle = visit(needed);
      if (cycle.length > 0) return cycle;
    }
    path.delete(node);
    finished.add(node);
    return [];
  };
  return needs.reduce<number[]>((cycle, _, node) => (cycle.length > 0 ? cycle : visit(node)), []);
}
