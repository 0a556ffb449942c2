// Keeps the board within `maxWorkers`: starts wait for a place, and idle workers give theirs up.

import { IntercomError } from "../base/errors.ts";
import { type Hint, hint, step } from "../base/next-step.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { isFinished, type Task } from "../ledger/tasks.ts";
import { noticeWithKey, notifyCoordinator } from "../mail/post.ts";
import { listPaths } from "../merge/paths.ts";
import { workSettings } from "../project/settings.ts";
import { capOn, workersOn } from "../remote/room.ts";
import type { Context } from "../team/context.ts";
import { stateOf } from "../worker/state.ts";
import { change, record, withCurrent } from "./change.ts";
import { isFreeingPlace } from "./close.ts";
import type { Part } from "./names.ts";
import { presenceOf } from "./presence.ts";
import { workersOffBoard } from "./reminder.ts";
import { type Next, type Step, WAIT } from "./step.ts";

interface Board {
  readonly begun: readonly Task[];
  readonly running: readonly Step[];
  /** A worker is already being closed for its place. */
  readonly isFreeing: boolean;
}

export function assertRoomForReview({ config }: Context): void {
  if (config.maxWorkers !== 1) return;
  throw new IntercomError("invalid_config", "Review needs a place beside the author's, and maxWorkers is 1.", {
    hint: "Raise maxWorkers to 2 or more, or turn review off.",
  });
}

/** Replaces each step that has no place. The first of them frees one, if an idle worker can be closed for it. */
export function withinCap(context: Context, next: readonly Next[], board: Board): Next[] {
  if (!next.some((each) => each.kind === "step" && each.opens)) return [...next];
  const { ledger, team, config } = context;
  const cap = config.maxWorkers;
  if (cap === null) return [...next];
  const open = new Set(ledger.workers.open(team.id).map(({ id }) => id));
  const isOpen = (task: Task | undefined, part: Part): boolean =>
    open.has((part === "author" ? task?.authorId : task?.reviewerId) ?? "");
  const opening = board.running.filter(({ opens, task }) => opens && !isOpen(ledger.tasks.find(task.id), opens));
  let free = cap - open.size - opening.length;
  let reviewers =
    board.begun.filter((task) => isOpen(task, "reviewer")).length +
    opening.filter(({ opens }) => opens === "reviewer").length;
  const reviews = workSettings(context).review !== false;
  let isFreeing = board.isFreeing;

  return next.map((each): Next => {
    if (each.kind !== "step" || each.opens === undefined) return each;
    const keptForReviewer = reviews && each.opens === "author" && reviewers === 0 && cap > 1 ? 1 : 0;
    if (free > keptForReviewer) {
      free--;
      if (each.opens === "reviewer") reviewers++;
      return each;
    }
    if (isFreeing) return WAIT;
    // Closing the only reviewer gains an author nothing, as that place is then kept.
    const spare = spareRun(context, board.begun, each.opens === "reviewer" || reviewers > 1);
    isFreeing = spare !== undefined;
    if (spare) return parkStep(spare);
    const why = hint`It waits for a place: maxWorkers is ${String(cap)}. ${howToFreePlace(context, board.begun, "Close a worker")}`;
    return { kind: "needs_someone", task: each.task, why, needsPlace: true };
  });
}

/** The same for `machines.<name>.maxWorkers`. Only authors run on other machines. */
export function withinMachineCaps(
  context: Context,
  next: readonly Next[],
  { begun, running }: Omit<Board, "isFreeing">,
): Next[] {
  const free = new Map<string, number>();
  const freeing = new Set(begun.filter((task) => isFreeingPlace(context, task)).map(({ machine }) => machine));
  return next.map((each): Next => {
    const machine = each.kind === "step" && each.opens === "author" ? each.task.machine : undefined;
    const cap = machine ? capOn(context, machine) : null;
    if (each.kind !== "step" || !machine || cap === null) return each;
    const left = free.get(machine) ?? cap - placesTaken(context, machine, running);
    free.set(machine, left - 1);
    if (left > 0) return each;
    if (freeing.has(machine)) return WAIT;
    const there = begun.filter((task) => task.machine === machine);
    const spare = spareRun(context, there, false);
    if (spare) {
      freeing.add(machine);
      return parkStep(spare);
    }
    const why = hint`It waits for a place: machines.${machine}.maxWorkers is ${String(cap)}. ${howToFreePlace(context, there, "Close a worker there")}`;
    return { kind: "needs_someone", task: each.task, why, needsPlace: machine };
  });
}

/** No close helps where the author of one of these tasks is fenced or out of reach, so that is named instead. */
function howToFreePlace(context: Context, tasks: readonly Task[], close: string): Hint {
  for (const task of tasks) {
    const presence = presenceOf(context, task, "author");
    if (presence.kind === "unstarted" || presence.run.stage === "closed") continue;
    const { kind, worker, run } = presence;
    if (kind === "fenced")
      return hint`A command on ${worker.name}, which has one, stopped part of the way. Give ${step("recover", { id: run.id })}.`;
    if (worker.remote?.trouble) return hint`${worker.name} has one, and is out of reach. ${worker.remote.trouble.text}`;
  }
  return hint`${close}, or raise that.`;
}

function placesTaken(context: Context, machine: string, running: readonly Step[]): number {
  const open = workersOn(context, machine).map(({ id }) => id);
  const isOpening = ({ opens, task }: Step): boolean =>
    opens === "author" &&
    task.machine === machine &&
    !open.includes(context.ledger.tasks.find(task.id)?.authorId ?? "");
  return open.length + running.filter(isOpening).length;
}

/** Only the coordinator closes the workers that it has started itself, and it may be waiting for the plan's end. */
export function tellIfCrowdedOut(context: Context, next: readonly Next[]): void {
  if (next.some(({ kind }) => kind === "step" || kind === "wait")) return;
  const { task, needsPlace } =
    next.flatMap((each) => (each.kind === "needs_someone" && each.needsPlace ? each : []))[0] ?? {};
  const machine = needsPlace === true ? undefined : needsPlace;
  const others = task ? workersOffBoard(context).filter(({ remote }) => !machine || remote?.name === machine) : [];
  if (task === undefined || others.length === 0) return;
  const names = listPaths(others.map(({ name }) => name));
  const cap = machine
    ? `machines.${machine}.maxWorkers is ${capOn(context, machine)}`
    : `maxWorkers is ${context.config.maxWorkers}`;
  const text = `The task ${task.name} waits for a place: ${cap}. Close one of the workers that belong to no task (${names}), or raise that.`;
  const key = `no place ${task.id} ${task.state}`;
  if (!noticeWithKey(context, key)) notifyCoordinator(context, { about: task.id, reason: "board_fault", key, text });
}

interface Spare {
  readonly task: Task;
  readonly run: TerminalRun;
}

/** A reviewer with nothing to review, or else a worker of a held task, that is doing nothing. */
function spareRun(context: Context, begun: readonly Task[], orReviewer: boolean): Spare | undefined {
  const open = begun.filter((task) => !isFinished(task));
  const reviewers = open.filter(({ round, hold }) => orReviewer && (round === null || hold !== null));
  return [
    ...reviewers.map((task) => restingRun(context, task, "reviewer")),
    ...open.filter(({ hold }) => hold !== null).map((task) => restingRun(context, task, "author")),
  ].find(Boolean);
}

function restingRun(context: Context, task: Task, part: Part): Spare | undefined {
  const presence = presenceOf(context, task, part);
  if (presence.kind !== "running" && presence.kind !== "ended") return undefined;
  const { worker, run } = presence;
  if (run.stage === "closed" || task.keptOpen.includes(run.id) || worker.remote?.trouble) return undefined;
  const { state } = stateOf(context.runtime, worker, run, context.client.watch.terminalsOf(context.team.coreId));
  return presence.kind === "ended" || state === "idle" ? { task, run } : undefined;
}

function parkStep({ task, run }: Spare): Step {
  const park = (context: Context): void =>
    withCurrent(context, task, (current) => {
      change(context, current, { parked: [...current.parked, run.id] });
      record(context, current, { kind: "parked", worker: run.title });
    });
  return { kind: "step", name: "park", task, key: run.id, run: park };
}
