import type { Hint } from "../base/next-step.ts";
import type { HoldReason, Task } from "../ledger/tasks.ts";
import type { Context } from "../team/context.ts";
import { change, hold, type NewHold, unlessRevised } from "./change.ts";
import type { Part } from "./names.ts";

/** One thing that the driver can do for a task. Killing the driver in the middle of any step loses nothing. */
export interface Step {
  readonly kind: "step";
  readonly name: string;
  readonly task: Task;
  /** Steps with one key never run at once. It is the task's id by default. */
  readonly key?: string;
  /** It opens this worker, which takes one of the team's places. */
  readonly opens?: Part;
  /** A new submission or a decision makes its outcome useless, so it is cancelled then. */
  readonly isCancellable?: true;
  /** The hold for a failure that has no hold of its own. */
  readonly failure?: HoldReason;
  run(context: Context): void | Promise<void>;
}

/** What comes next for a task. */
export type Next =
  | Step
  /** A worker or another command is at work, and something will come of it. */
  | { readonly kind: "wait" }
  /** It is not held, but nothing will happen until someone acts. `why` is a sentence or two. */
  | {
      readonly kind: "needs_someone";
      readonly task: Task;
      readonly why: Hint | string;
      /** True if the team is full, or the name of the machine that is. */
      readonly needsPlace?: true | string;
    }
  | { readonly kind: "held" };

export const WAIT: Next = { kind: "wait" };

export function holding(task: Task, held: NewHold): Step {
  const run = (context: Context): void =>
    unlessRevised(context, task, (current) => {
      // A verdict is no revision, but the hold was decided on without it.
      if (!current.round?.verdict) hold(context, current, held);
    });
  return { kind: "step", name: `hold ${held.reason}`, task, run };
}

export function changing(task: Task, name: string, changes: Partial<Task>): Step {
  const run = (context: Context): void => unlessRevised(context, task, (current) => change(context, current, changes));
  return { kind: "step", name, task, run };
}
