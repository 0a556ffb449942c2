// Adds a plan to the board: all of its tasks, or none.

import { IntercomError } from "../base/errors.ts";
import { digest, newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { hint, step } from "../base/next-step.ts";
import { cleanLabel } from "../base/text.ts";
import { assertGitCanMerge } from "../git/merge-settings.ts";
import type { Agent } from "../hosts/registry.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { isFinished, REVIEWER_SUFFIX, type Task } from "../ledger/tasks.ts";
import { assertMessageText } from "../mail/send.ts";
import { requireTip, siteOf } from "../merge/site.ts";
import { workSettings } from "../project/settings.ts";
import { assertListed } from "../remote/room.ts";
import { placeOf } from "../remote/start.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinatorIfPlaced } from "../team/coordinator.ts";
import { nameKey, nameOfParty } from "../team/names.ts";
import { cleanWorkerName } from "../team/new-name.ts";
import { announce } from "../team/scope.ts";
import { intentFor, planWorker } from "../worker/plan.ts";
import { targetBranchOf } from "../worker/target.ts";
import { NO_NUDGES, record } from "./change.ts";
import { dependenciesOf, type Place, placing } from "./dependencies.ts";
import { reviewerName } from "./names.ts";
import { assertRoomForReview } from "./places.ts";

export interface NewTask {
  name: string;
  /** All that its author needs to know. */
  task: string;
  /** The tasks that must be merged or done before it starts. */
  after?: readonly string[] | undefined;
  agent?: Agent | undefined;
  role?: string | undefined;
  model?: string | undefined;
  /** False for a task that changes no code: it gets no branch, and is done once its author reports. */
  code?: boolean | undefined;
  /** The machine that its author runs on. Its check, its review and its merge run here. */
  on?: string | undefined;
  /** The program to run or, with `agent`, extra arguments for the agent. */
  argv?: readonly string[] | undefined;
}

export interface PlanOptions {
  /** A task that the board already has, with the same text, is passed over and not added again. */
  readonly repeatable: boolean;
  /** The plan comes from a file, which may name only the machines in the user's configuration. */
  readonly isFromFile?: true;
  /** Gives a fault the place of its task in the plan. */
  readonly place: Place;
}

export interface Added {
  /** The plan's tasks, in its order. */
  readonly tasks: readonly Task[];
  readonly added: readonly Task[];
  readonly warnings: readonly string[];
}

export async function addPlan(context: Context, given: readonly NewTask[], options: PlanOptions): Promise<Added> {
  const { ledger, team } = context;
  if (given.length === 0) throw new IntercomError("invalid_input", "The plan has no task.", { hint: "Give one." });
  assertWithinLimit(given.length);
  const plan = given.map((task, index) => checked(context, task, index, options));
  // The board is read twice: now, so that a bad plan changes nothing at all, and again when the plan is saved.
  const { added: fresh } = fitToBoard(context, plan, options, null);
  const isFresh = ({ name }: NewTask): boolean => fresh.some((task) => task.name === name);
  await assertCanStart(context, plan, isFresh, options.place);
  const target = plan.some((task) => task.code !== false && isFresh(task)) ? await targetOfNewWork(context) : null;
  await claimCoordinatorIfPlaced(context);

  const { tasks, added } = ledger.durably(() => {
    const fitted = fitToBoard(context, plan, options, target);
    ledger.teams.ensure(team);
    const by = nameOfParty(ledger, context.party);
    fitted.tasks.forEach((task, index) => {
      if (!fitted.added.includes(task)) return;
      ledger.tasks.insert(task);
      record(context, task, { kind: "added", by }, plan[index]?.task);
    });
    return fitted;
  });
  announce(context, COORDINATOR);
  return { tasks, added, warnings: target === null ? [] : warningsOf(context) };
}

function checked(context: Context, task: NewTask, index: number, { place, isFromFile }: PlanOptions): NewTask {
  const at = <T>(key: keyof NewTask, check: () => T): T => placing(place, index, key, check);
  const longest = LIMITS.nameCharacters - REVIEWER_SUFFIX.length;
  const name = at("name", () => cleanWorkerName(cleanLabel("name", task.name, longest)));
  at("task", () => assertMessageText("task", task.task, LIMITS.taskBytes));
  const { on } = task;
  if (on !== undefined && (isFromFile || context.client.options.agent)) at("on", () => assertListed(context, on));
  at("role", () => planWorker(context, { name, role: task.role, on }));
  const { args } = at("model", () => planWorker(context, { ...task, name })).worker;
  // A program's path is fixed now, as the driver may run in another folder.
  return { ...task, name, argv: on === undefined && task.argv?.length ? args : (task.argv ?? []) };
}

/** Finds a missing program now, and not when its task's turn comes. Tasks that run the same are tried once. */
async function assertCanStart(
  context: Context,
  plan: readonly NewTask[],
  isFresh: (task: NewTask) => boolean,
  place: Place,
): Promise<void> {
  const tried = new Set<string>();
  for (const [index, task] of plan.entries()) {
    const program = JSON.stringify([task.agent, task.role, task.argv?.[0], task.on]);
    if (tried.has(program) || !isFresh(task)) continue;
    tried.add(program);
    // Another machine's programs are found when it starts the task, as it may be down now.
    const found =
      task.on === undefined ? intentFor(context, planWorker(context, task).worker, null) : placeOf(context, task.on);
    await found.catch((error: unknown) => {
      throw error instanceof IntercomError ? place(index, task.on === undefined ? "agent" : "on", error) : error;
    });
  }
}

async function targetOfNewWork(context: Context): Promise<string> {
  const [site] = await Promise.all([siteOf(context), assertGitCanMerge(context.runtime, context.team.root)]);
  const { review } = workSettings(context);
  if (review) {
    assertRoomForReview(context);
    await intentFor(context, planWorker(context, { name: "reviewer", role: review }).worker, null);
  }
  const target = await targetBranchOf(context, {});
  if (target === null) {
    throw new IntercomError("invalid_input", `${context.team.root} is on no branch, so there is none to merge into.`, {
      hint: "Switch to a branch there, or set merge.into in the configuration.",
    });
  }
  await requireTip(site, target, "name another in merge.into");
  return target;
}

/** Gives each task of the plan its row: a new one, or the one that the board already has. */
function fitToBoard(
  context: Context,
  plan: readonly NewTask[],
  { repeatable, place }: PlanOptions,
  target: string | null,
): Pick<Added, "tasks" | "added"> {
  const taken = new Map<string, string>();
  const rows = plan.map((task, index) =>
    placing(place, index, "name", () => {
      assertListedOnce(taken, task);
      const earlier = repeatable ? sameOnBoard(context, task) : undefined;
      if (earlier) return { task: earlier, isNew: false };
      assertNamesFree(context, task);
      return { task: rowOf(context, task, target), isNew: true };
    }),
  );
  const after = dependenciesOf(context, plan, rows, place);
  const tasks = rows.map(({ task, isNew }, index) => (isNew ? { ...task, after: after[index] ?? [] } : task));
  const added = tasks.filter((_, index) => rows[index]?.isNew);
  assertWithinLimit(context.ledger.tasks.unsettled(context.team.id).length + added.length);
  return { tasks, added };
}

function assertListedOnce(taken: Map<string, string>, { name }: NewTask): void {
  for (const key of [name, reviewerName({ name })].map(nameKey)) {
    const other = taken.get(key);
    if (other !== undefined) {
      const isSame = nameKey(other) === nameKey(name);
      const why = isSame
        ? "is listed twice"
        : `can't be listed beside "${other}": a task's reviewer is named NAME-review`;
      throw new IntercomError("invalid_input", `"${name}" ${why}.`, { hint: "Rename one." });
    }
    taken.set(key, name);
  }
}

/** A changed text is refused, as neither ignoring it nor doing finished work again is sure to be what was meant. */
function sameOnBoard({ ledger, team }: Context, { name, task }: NewTask): Task | undefined {
  const earlier = ledger.tasks.named(team.id, nameKey(name));
  if (earlier === undefined || earlier.textDigest === digest(task.trim())) return earlier;
  // If its workers are still open, its name is refused next.
  if (earlier.state === "dropped") return undefined;
  throw new IntercomError("name_taken", `The task ${earlier.name} is already ${earlier.state}, with another text.`, {
    hint: isFinished(earlier)
      ? "Give the new task another name, or put the text back."
      : hint`Put the text back, and change its work with ${step("task revise", { name }, "text")}. Or end it first, with ${step("task drop", { name })}.`,
  });
}

function assertNamesFree({ ledger, team }: Context, task: NewTask): void {
  for (const name of [task.name, reviewerName(task)]) {
    const other = ledger.tasks.reserving(team.id, nameKey(name));
    if (other) {
      const message = `The name ${name} belongs to the task ${other.name}, which is ${other.state}.`;
      const free = hint`The name is free once a driver has closed its workers: give ${step("run")} first, with no file.`;
      throw new IntercomError("name_taken", message, { hint: isFinished(other) ? free : "Choose another name." });
    }
    if (ledger.workers.idOfOpen(team.id, nameKey(name)) !== undefined) {
      throw new IntercomError("name_taken", `The task needs the name ${name}, which an open worker has.`, {
        hint: hint`Choose another name, or first give ${step("worker close", { names: [name] })}.`,
      });
    }
  }
}

function assertWithinLimit(count: number): void {
  if (count <= LIMITS.openTasks) return;
  throw new IntercomError(
    "limit_exceeded",
    `That would make ${count} open tasks, over the limit of ${LIMITS.openTasks}.`,
    {
      hint: "Split the plan, and add the rest once the first part is finished.",
    },
  );
}

function rowOf({ runtime, team }: Context, task: NewTask, target: string | null): Task {
  return {
    id: newId("k"),
    teamId: team.id,
    name: task.name,
    nameKey: nameKey(task.name),
    state: "waiting",
    settled: false,
    told: false,
    revision: 0,
    after: [],
    target: task.code === false ? null : target,
    agent: task.agent ?? null,
    role: task.role ?? null,
    model: task.model ?? null,
    textDigest: digest(task.task.trim()),
    authorId: null,
    reviewerId: null,
    submission: null,
    round: null,
    reviewed: null,
    approval: null,
    shown: {},
    returns: {},
    nudges: NO_NUDGES,
    parked: [],
    keptOpen: [],
    commitId: null,
    createdMs: runtime.now(),
    hold: null,
    argv: task.argv ?? [],
    machine: task.on ?? null,
  };
}

function warningsOf(context: Context): string[] {
  const { untrusted, check } = workSettings(context);
  if (untrusted.length > 0) {
    return [`Nothing is merged until a person gives ${step("trust")}, for the project's ${untrusted.join(", ")}.`];
  }
  return check === null ? ["No check is configured, so work is merged without one."] : [];
}
