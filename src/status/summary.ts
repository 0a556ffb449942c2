// `intercom summary`. It reads the ledger, git and the agents' conversations. It needs core only to ask
// other machines.

import { waitedForPersonMs } from "../attention/sightings.ts";
import { parseSince } from "../base/time.ts";
import { UNKNOWN_USAGE, type Usage } from "../hosts/usage.ts";
import type { Merge } from "../ledger/merges.ts";
import { isFinished, type Task, type TaskState } from "../ledger/tasks.ts";
import type { ReportStatus, Worker } from "../ledger/workers.ts";
import { requireTeam } from "../mail/recipients.ts";
import { askMachines } from "../remote/around.ts";
import { summaryOf } from "../tasks/names.ts";
import { type TaskStatus, viewTask } from "../tasks/view.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import { type Leftover, leftoversOf } from "../worker/leftovers.ts";
import { machineField } from "../worker/remote-state.ts";
import { readTaskUsage, readTeamUsage, readUsage } from "../worker/usage.ts";
import { viewWorktrees, type WorktreeView } from "../worker/worktree-view.ts";

const MACHINES_MS = 3000;

/** A task, or the work of a worker that had none. */
export interface Work {
  /** The task's id, or the worker's. */
  readonly id: string;
  readonly name: string;
  /** Set if it was written on another machine. Its worktree is there. */
  readonly machine?: string;
  /** What its author last said of it. It may be empty. */
  readonly summary: string;
  /** How many verdicts it has had. */
  readonly reviewRounds: number;
  readonly usage: Usage;
}

export interface MergedInto extends Work {
  readonly target: string;
  readonly commit: string;
  readonly at: string;
}

export interface LeftWork extends Work {
  /** A task's state. For a worker, whether the ledger has it as open: whether it still runs is for core to say. */
  readonly state: TaskState | "open" | "closed";
  readonly held: TaskStatus["held"];
  /** The status of a worker's last report. */
  readonly report: ReportStatus | null;
  readonly worktree: WorktreeView | null;
}

export interface Summary {
  /** Null for the team's whole history. */
  readonly since: string | null;
  /** Oldest first. */
  readonly merged: readonly MergedInto[];
  /** The tasks that ended without a merge. */
  readonly ended: readonly (Work & { readonly state: "done" | "dropped" })[];
  /** What is unfinished or unmerged now, however old it is. */
  readonly left: readonly LeftWork[];
  /** The worktrees and branches of forgotten workers. */
  readonly leftovers: readonly Leftover[];
  /** The verdicts that were given in the period. */
  readonly reviewRounds: number;
  /** For how long in the period at least one thing was seen to need a person. */
  readonly waitedForPersonMs: number;
  /** All that was used by the workers that were open at some time in the period. */
  readonly usage: Usage;
}

export async function summarize(context: Context, since: string | undefined): Promise<Summary> {
  const { ledger, runtime, team } = context;
  const fromMs = since === undefined ? undefined : Math.max(0, parseSince(since, runtime.now()));
  requireTeam(context);
  await askMachines(context, { limitMs: MACHINES_MS, accountsMs: MACHINES_MS / 2 });
  const sinceMs = fromMs ?? 0;
  const tasks = ledger.tasks.ofTeam(team.id);
  const [left, leftovers] = await Promise.all([leftIn(context, tasks), leftoversOf(context)]);
  return {
    since: fromMs === undefined ? null : new Date(fromMs).toISOString(),
    merged: ledger.merges.mergedSince(team.id, sinceMs).map((merge) => viewMerge(context, merge)),
    ended: tasks.flatMap((task) => {
      const { id, state } = task;
      if (state !== "done" && state !== "dropped") return [];
      const end = ledger.taskEntries.latest(id, state === "done" ? "submitted" : "decision");
      return (end?.atMs ?? task.createdMs) >= sinceMs ? { ...ofTask(context, task), state } : [];
    }),
    left,
    leftovers,
    reviewRounds: ledger.taskEntries.verdictsSince(team.id, sinceMs),
    waitedForPersonMs: waitedForPersonMs(context, sinceMs),
    usage: readTeamUsage(context, fromMs),
  };
}

function viewMerge(context: Context, { workerId, target, commit, atMs }: Merge): MergedInto {
  const [task, worker] = [context.ledger.tasks.ofWorker(workerId), context.ledger.workers.find(workerId)];
  const purged = { id: workerId, name: workerId, summary: "", reviewRounds: 0, usage: UNKNOWN_USAGE };
  const work = task ? ofTask(context, task) : worker ? ofWorker(context, worker) : purged;
  return { ...work, target, commit, at: new Date(atMs).toISOString() };
}

async function leftIn(context: Context, tasks: readonly Task[]): Promise<LeftWork[]> {
  const { ledger, team } = context;
  const open = tasks.filter((task) => !isFinished(task));
  const workers = ledger.workers.ofTeam(team.id);
  const plain = workers.filter(({ id }) => ledger.tasks.unsettledOf(id) === undefined);
  const authors = workers.filter(({ id }) => open.some(({ authorId }) => authorId === id));
  const worktrees = await viewWorktrees(context, [...authors, ...plain]);
  const ofTasks = open.map((task): LeftWork => {
    const { state, held } = viewTask(context, task);
    return {
      ...ofTask(context, task),
      state,
      held,
      report: null,
      worktree: worktrees.get(task.authorId ?? "") ?? null,
    };
  });
  const ofWorkers = plain.flatMap((worker): LeftWork | [] => {
    const worktree = worktrees.get(worker.id) ?? null;
    const state = openRecordOf(context, worker.id) ? "open" : "closed";
    if (state === "closed" && !holdsWork(worktree)) return [];
    return { ...ofWorker(context, worker), state, held: null, report: worker.report?.status ?? null, worktree };
  });
  return [...ofTasks, ...ofWorkers];
}

function holdsWork(worktree: WorktreeView | null): boolean {
  const git = worktree?.git;
  return git !== undefined && (!git.known || git.uncommitted > 0 || (git.committed && !git.merged));
}

function ofTask(context: Context, task: Task): Work {
  const { id, name, machine } = task;
  const reviewRounds = context.ledger.taskEntries.verdictsOf(id);
  return {
    id,
    name,
    ...(machine && { machine }),
    summary: summaryOf(context, task),
    reviewRounds,
    usage: readTaskUsage(context, task),
  };
}

function ofWorker(context: Context, worker: Worker): Work {
  const { id, name, report } = worker;
  const handoff = context.ledger.handoffs.latestWrittenBy(id);
  const latest = handoff && handoff.savedMs >= (report?.atMs ?? 0) ? handoff : report;
  return {
    id,
    name,
    ...machineField(worker),
    summary: latest?.summary ?? "",
    reviewRounds: 0,
    usage: readUsage(context, worker),
  };
}
