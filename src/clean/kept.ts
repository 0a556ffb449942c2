// What `clean` keeps, and why.

import { commandLine, type NextStep, step } from "../base/next-step.ts";
import { plural } from "../base/text.ts";
import type { Worker } from "../ledger/workers.ts";
import { closeStep } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import type { Obstacle } from "../worker/removal/obstacle.ts";

export interface Kept {
  /** The worker's. Both are null for what no worker has. */
  readonly id: string | null;
  readonly name: string | null;
  /** `worker`: it stays on the team with all that it has. `check_worktree` is where merges are checked. */
  readonly what: "worker" | "worktree" | "branch" | "mail" | "pin" | "task" | "check_worktree";
  /** The path of a worktree, or the name of a branch, a pin or a task. */
  readonly subject: string | null;
  /** Later releases may add more. */
  readonly why: Obstacle["why"] | "open" | "unfinished" | "imported" | "unread" | "task" | "no_worker";
  readonly reason: string;
  /** The way on. */
  readonly command: string;
}

export type Hold = Pick<Kept, "why" | "reason" | "command">;

/** Why `clean` must leave a worker and all that it has alone, whatever git shows. Add any new reason here. */
export function holdOn(context: Context, worker: Worker): Hold | undefined {
  const { ledger, team } = context;
  const { id, imported, forgotten, worktreeStep } = worker;
  const task = ledger.tasks.unsettledOf(id);
  if (task) return hold("task", `Its task is ${task.state}.`, step("task show", { name: task.name }));
  const record = openRecordOf(context, id);
  if (record?.inFlight) return hold("unfinished", "A command on it is unfinished.", step("recover"));
  if (record) return hold("open", "It is not closed.", closeStep(record).steps[0] ?? step("status"));
  if (ledger.merges.moving().some(({ workerId }) => workerId === id)) {
    return hold("unfinished", "A merge of its work is unfinished.", step("recover"));
  }
  if (worktreeStep && worktreeStep.kind !== "removal") {
    return hold("unfinished", "The making of its worktree is unfinished.", step("recover", { id }));
  }
  // Without a worktree no merge shows that its work is done, so any sign that it is not counts.
  if (forgotten || worktreeOf(worker) || worktreeStep) return undefined;
  const forget = step("worker forget", { name: id });
  if (imported) return hold("imported", "It was imported, and has not been resumed.", forget);
  const unread = ledger.messages.queuedFor(team.id, id).length;
  return unread > 0 ? hold("unread", `It has not read ${plural(unread, "message")}.`, forget) : undefined;
}

export function hold(why: Kept["why"], reason: string, next: NextStep): Hold {
  return { why, reason, command: commandLine(next) };
}

export function kept(worker: Worker | null, what: Kept["what"], subject: string | null, because: Hold): Kept {
  return { id: worker?.id ?? null, name: worker?.name ?? null, what, subject, ...because };
}
