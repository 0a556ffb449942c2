// The table's rows. A task shares one with its author, and every other worker has its own.
import type { Attention } from "../../attention/entry.ts";
import { UNKNOWN_USAGE, type Usage } from "../../hosts/usage.ts";
import { isFinished, type TaskState } from "../../ledger/tasks.ts";
import type { TeamStatus, WorkerStatus } from "../../status/snapshot.ts";
import type { TaskStatus } from "../../tasks/view.ts";
import type { State } from "../../worker/state.ts";

/** A row's state in a word. It tells apart much that JSON's `state` calls `idle`. */
export type Phase = State | TaskState | "asking" | "stuck" | "failed" | "finished" | "held";

export interface Row {
  /** The task's id, or else the worker's. */
  readonly id: string;
  readonly name: string;
  /** Set if its worker runs, or will run, on another machine. */
  readonly machine: string | undefined;
  readonly task: TaskStatus | undefined;
  readonly worker: WorkerStatus | undefined;
  readonly phase: Phase;
  readonly ageMs: number | null;
  readonly attention: readonly Attention[];
  readonly usage: Usage;
}

/** Those that need someone come first, then those under way, those that wait for their turn, and those that are over. */
export function rowsOf(status: TeamStatus, tasks: readonly TaskStatus[]): Row[] {
  const byId = new Map(status.workers.map((worker) => [worker.id, worker]));
  const authors = new Set(tasks.map(({ author }) => author));
  const reviewing = new Set(tasks.flatMap(({ state, reviewer }) => (state === "reviewing" ? reviewer : [])));
  const ofTasks = tasks.map((task) => rowOf(status, task, byId.get(task.author ?? "")));
  const ofWorkers = status.workers
    .filter(({ id }) => !authors.has(id))
    .map((worker) => rowOf(status, undefined, worker))
    .map((row): Row => (row.phase === "working" && reviewing.has(row.id) ? { ...row, phase: "reviewing" } : row));
  const rankOf = ({ attention: [first], phase }: Row): number =>
    first ? status.attention.indexOf(first) - status.attention.length : (LATER[phase] ?? 0);
  return [...ofTasks, ...ofWorkers].sort((a, b) => rankOf(a) - rankOf(b));
}

const LATER: Partial<Record<Phase, number>> = { waiting: 1, merged: 2, done: 2, dropped: 2, closed: 3 };

function rowOf(status: TeamStatus, task: TaskStatus | undefined, worker: WorkerStatus | undefined): Row {
  const { id = "", name = "", usage = UNKNOWN_USAGE } = task ?? worker ?? {};
  const attention = status.attention.filter((entry) =>
    entry.reason === "hold" ? entry.task === id : worker && entry.worker === worker.id,
  );
  const isAsking = status.questions.some(({ from }) => from === worker?.name) || has(attention, "question");
  const phase = phaseOf(task, worker, isAsking, has(attention, "stuck"));
  const ageMs = attention[0]?.ageMs ?? (!task || task.state === "working" ? (worker?.stateAgeMs ?? null) : null);
  return { id, name, machine: worker?.machine ?? task?.machine, task, worker, phase, ageMs, attention, usage };
}

function phaseOf(
  task: TaskStatus | undefined,
  worker: WorkerStatus | undefined,
  isAsking: boolean,
  isStuck: boolean,
): Phase {
  if (worker?.state === "blocked") return "blocked";
  if (isAsking && worker?.state !== "closed") return "asking";
  if (task?.held) return "held";
  if (task && (task.state !== "working" || worker === undefined || isFinished(task))) return task.state;
  if (worker === undefined) return "unknown";
  if (worker.failed) return "failed";
  if (isStuck) return "stuck";
  const { state, exitCode, report } = worker;
  const hasReported = report?.outdated === false && !["working", "blocked", "needs_decision"].includes(report.status);
  return hasReported && (state === "idle" || exitCode === 0) ? "finished" : state;
}

function has(attention: readonly Attention[], reason: Attention["reason"]): boolean {
  return attention.some((entry) => entry.reason === reason);
}
