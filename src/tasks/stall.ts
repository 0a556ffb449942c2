import { commandLine, Hint, hint } from "../base/next-step.ts";
import type { Hold } from "../ledger/tasks.ts";
import type { Context } from "../team/context.ts";
import { nextSteps } from "./next.ts";
import type { Step } from "./step.ts";

/** Nothing more will happen on the board until someone acts. */
export interface Stall {
  /** For each task that needs someone: why, and what to do. */
  readonly reasons: readonly Hint[];
  /** A worker's dialog or question can end at any moment, and a hold can't. */
  readonly onlyHolds: boolean;
}

/** Undefined while any task can go on by itself. The caller must be listening to `client.watch`. */
export function stallOf(context: Context): Stall | undefined {
  const { ledger, team } = context;
  const next = nextSteps(context);
  // The driver tries some held tasks again now and then, to see whether their cause has gone. That is no progress.
  // Only a step for one run has a key. It is such a try only while the task waits for a machine.
  const isTry = ({ task: { hold }, failure, key }: Step): boolean =>
    Boolean(hold && failure && (!key || hold.reason === "machine"));
  const goesOn = next.some((each) => each.kind === "wait" || (each.kind === "step" && !isTry(each)));
  if (goesOn) return undefined;
  const others = next.flatMap((each) => (each.kind === "needs_someone" ? hint`${each.task.name}: ${each.why}` : []));
  const holds = ledger.tasks
    .begun(team.id)
    .flatMap(({ name, hold }) => (hold ? hint`${name} is held (${hold.reason}). ${hold.text}\n${wayOn(hold)}` : []));
  return holds.length + others.length > 0
    ? { reasons: [...holds, ...others], onlyHolds: others.length === 0 }
    : undefined;
}

function wayOn({ next, needsPerson }: Hold): Hint {
  return new Hint((reader) => {
    if (reader.isPerson) return `Next: ${commandLine(next)}`;
    return needsPerson ? `Ask the user to give \`${commandLine(next)}\`.` : `Next: ${reader.step(next)}`;
  });
}
