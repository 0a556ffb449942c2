// Decides what comes next for each task, from the ledger and core's events. It changes no task.

import { step } from "../base/next-step.ts";
import { shortId } from "../base/text.ts";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import { type Hold, isFinished, type Task } from "../ledger/tasks.ts";
import { workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { budgetStep, isOverBudget } from "./budget.ts";
import { isTriedAgain, type NewHold, NO_NUDGES, outlastsReports } from "./change.ts";
import { adoptStep, checkStep } from "./check.ts";
import { isFreeingPlace, parkingSteps, settleStep } from "./close.ts";
import { mergesUnasked, needsApproval, needsReview, untrustedHold } from "./gates.ts";
import { PARTS, type Part } from "./names.ts";
import { withinCap, withinMachineCaps } from "./places.ts";
import { type Presence, presenceOf } from "./presence.ts";
import { judgeStep, reviewStep } from "./review.ts";
import { placeStep, resumeStep, startStep } from "./start.ts";
import { changing, holding, type Next, type Step, WAIT } from "./step.ts";
import { crashHold, fenceHold, supervise } from "./supervise.ts";

/** More starts at once would only wait for each other, in git and in the layout. */
const STARTS_AT_ONCE = 16;

/** `running` are the steps that this process has under way. The caller must be listening to `client.watch`. */
export function nextSteps(context: Context, running: readonly Step[] = []): Next[] {
  const { ledger, team } = context;
  const begun = ledger.tasks.begun(team.id);
  const isIdle = (task: Task): boolean => !running.some((each) => (each.key ?? each.task.id) === task.id);
  // Each machine has its own queue, so that one which is full or slow holds up no other.
  const ready = ledger.tasks.awaitedMachines(team.id).flatMap((machine) => {
    const starting = running.filter(({ opens, task }) => opens && task.state === "waiting" && task.machine === machine);
    return ledger.tasks
      .ready(team.id, STARTS_AT_ONCE, machine)
      .filter(isIdle)
      .slice(0, Math.max(0, STARTS_AT_ONCE - starting.length));
  });
  // A try for a machine that is down must not take the place that another task could use.
  const waitsForMachine = ({ hold }: Task): number => Number(hold?.reason === "machine");
  const due = [...begun.filter(isIdle), ...ready].sort((a, b) => waitsForMachine(a) - waitsForMachine(b));
  const next = withinMachineCaps(
    context,
    due.map((task) => nextOf(context, task)),
    { begun, running },
  );
  const parking = begun.flatMap((task) => parkingSteps(context, task));
  const isFreeing = begun.some((task) => isFreeingPlace(context, task));
  return [...parking, ...withinCap(context, next, { begun, running, isFreeing })];
}

function nextOf(context: Context, task: Task): Next {
  const { hold, round } = task;
  if (task.state !== "merged" && task.authorId && context.ledger.merges.mergedOf(task.authorId).length > 0) {
    return adoptStep(task);
  }
  if (round?.verdict && !isFinished(task) && !outlastsReports(hold)) return judgeStep(task, round, round.verdict);
  if (hold === null) {
    return unplacedOf(context, task) ?? (isOverBudget(context, task) ? budgetStep(task) : nextInState(context, task));
  }
  if (hasLapsed(context, task, hold)) return changing(task, "end the hold", { hold: null, nudges: NO_NUDGES });
  if (!isTriedAgain(hold.reason)) return { kind: "held" };
  // The close of its parked worker is taken again by itself, and shows when the machine is back.
  if (hold.reason === "machine" && parkingSteps(context, task).length > 0) return { kind: "held" };
  const again = nextInState(context, task);
  return again.kind === "step" && again.failure ? again : changing(task, "end the hold", { hold: null });
}

/** A worker can report before it has a tab, and so pass the turn on. It must get its tab all the same. */
function unplacedOf(context: Context, task: Task): Step | undefined {
  if (isFinished(task)) return undefined;
  const unplaced = PARTS.map((part) => presenceOf(context, task, part)).find(({ kind }) => kind === "unplaced");
  return unplaced?.worker && placeStep(task, unplaced.worker);
}

function nextInState(context: Context, task: Task): Next {
  switch (task.state) {
    case "waiting":
      return startStep(task);
    case "working":
      return attend(context, task, "author", presenceOf(context, task, "author"));
    case "checking":
      return checkStep(task);
    case "reviewing":
      return nextInReview(context, task);
    case "merging":
      return nextBeforeMerge(context, task);
    case "merged":
    case "done":
    case "dropped":
      return settleStep(task);
  }
}

/** For the worker whose turn it is. */
function attend(context: Context, task: Task, part: Part, presence: Presence): Next {
  switch (presence.kind) {
    case "unstarted":
      return part === "author" ? startStep(task) : reviewStep(task, true);
    case "unplaced":
      return placeStep(task, presence.worker);
    case "parked":
      return resumeStep(task, part, presence.worker);
    case "running":
      return supervise(context, task, part, presence);
    case "busy":
      return WAIT;
    case "fenced":
      return holding(task, fenceHold(presence));
    case "ended":
      return holding(task, crashHold(context, task, presence));
  }
}

function nextInReview(context: Context, task: Task): Next {
  const { round, submission } = task;
  const presence = presenceOf(context, task, "reviewer");
  // A reviewer that is at work keeps its checkout until it has answered, even if a newer commit has come.
  const isDue = round !== null && (round.head === submission?.head || presence.kind === "running");
  if (isDue || ["busy", "fenced", "unplaced"].includes(presence.kind))
    return attend(context, task, "reviewer", presence);
  const settings = workSettings(context);
  const untrusted = untrustedHold(settings);
  if (untrusted) return holding(task, untrusted);
  if (!needsReview(task, settings)) return changing(task, "go on to the merge", { state: "merging" });
  return reviewStep(task, presence.kind === "unstarted");
}

function nextBeforeMerge(context: Context, task: Task): Next {
  const settings = workSettings(context);
  const untrusted = untrustedHold(settings);
  if (untrusted) return holding(task, untrusted);
  if (needsReview(task, settings)) return changing(task, "go back to review", { state: "reviewing" });
  return needsApproval(context, task, settings) ? holding(task, approvalHold(context, task)) : checkStep(task);
}

function approvalHold({ ledger }: Context, { id, name, submission, reviewed, target }: Task): NewHold {
  const checked = ledger.taskEntries.latest(id, "check")?.facts.run ? "has passed the check" : "had no check to pass";
  const review = reviewed === submission?.head ? "was approved by its reviewer" : "was not reviewed";
  const text = `Its commit ${shortId(submission?.head ?? "")} ${checked} and ${review}. It is ready to merge into ${target}.`;
  return { reason: "approval", text, next: step("task approve", { name }) };
}

/** Whether someone has dealt with the hold's cause in another way than by a decision on the task. */
function hasLapsed(context: Context, task: Task, { reason, cause, workerId = "", needsPerson, notice }: Hold): boolean {
  const presence = (): Presence => presenceOf(context, task, workerId === task.reviewerId ? "reviewer" : "author");
  switch (reason) {
    case "untrusted":
      return workSettings(context).untrusted.join() !== cause;
    case "approval":
      return !needsPerson && mergesUnasked(context, workSettings(context));
    case "fenced":
      return workerId !== "" && !["fenced", "busy"].includes(presence().kind);
    case "dependency_dropped":
      // A task that was dropped after its driver was killed may turn out to have been merged.
      return task.after.every((id) => context.ledger.tasks.find(id)?.state !== "dropped");
    case "budget":
      return !isOverBudget(context, task);
    case "crashed":
      return presence().kind === "running";
    case "layout_conflict":
    case "close_refused": {
      const run = context.ledger.records.latestOf(workerId);
      return run?.inFlight === null && run.stage !== cause && (run.stage === "closed" || cause === "attach_pending");
    }
    case "silent": {
      const instruction = "id > ? AND +recipient = ? AND sender IN (?, ?)";
      return context.ledger.messages.one(instruction, notice, workerId, COORDINATOR, USER) !== undefined;
    }
    default:
      return false;
  }
}
