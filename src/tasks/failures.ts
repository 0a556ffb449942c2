// Turns a step's failure into a hold, so that the driver never repeats by itself what may have had an effect.

import type { IntercomError } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import { isAgent } from "../hosts/registry.ts";
import { type HoldReason, isFinished, type Task } from "../ledger/tasks.ts";
import { targetOf } from "../lifecycle/fence.ts";
import { workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { hold, type NewHold, unlessRevised } from "./change.ts";
import { untrustedHold } from "./gates.ts";
import { PARTS } from "./names.ts";
import { presenceOf } from "./presence.ts";
import { crashHold, fenceHold, isGivenUp } from "./supervise.ts";

/** Whether the failure says nothing about the task: the step was cancelled, or could not reach what it needs. */
export function isPassing({ code }: IntercomError): boolean {
  return code === "cancelled" || code === "busy" || code === "core_unreachable" || code === "core_timeout";
}

/** Throws if the configuration can't be read, because that is no task's fault. */
export function holdAfterFailure(context: Context, task: Task, fallback: HoldReason, error: IntercomError): void {
  const current = context.ledger.tasks.find(task.id);
  if (current === undefined) return;
  const held = holdFor(context, current, fallback, error);
  // A submission that came meanwhile must not clear the way for a layout write to be sent again.
  const asOf = held.reason === "layout_conflict" ? current : task;
  unlessRevised(context, asOf, (latest) => hold(context, latest, held));
}

function holdFor(context: Context, task: Task, fallback: HoldReason, error: IntercomError): NewHold {
  const settings = workSettings(context);
  const present = PARTS.map((part) => presenceOf(context, task, part)).filter(
    (presence) => presence.kind !== "unstarted",
  );
  const marked = present.find(({ run }) => run.inFlight !== null && run.id === error.details?.fence);
  if (marked) return { ...fenceHold(marked), text: error.message };
  const givenUp = isFinished(task) ? undefined : present.find(isGivenUp);
  if (givenUp && error.details?.machine !== undefined) return crashHold(context, task, givenUp);
  if (needsMachine(context, error)) return machineHold(task, error);
  const untrusted = error.code === "untrusted" && untrustedHold(settings);
  if (untrusted) return untrusted;

  const open = present.filter(({ run }) => run.stage !== "closed");
  const concerned = open.find(({ run }) => run.stage !== "submitted") ?? open[0];
  const reason = error.kind === "conflict" ? "layout_conflict" : fallback;
  const ofWorker = reason === "layout_conflict" || reason === "close_refused";
  const about = ofWorker && concerned && { workerId: concerned.worker.id, cause: concerned.run.stage };
  const scripts = open.filter(({ worker }) => !isAgent(worker.agent));
  // A program that has ignored one request would ignore the next, after as long a wait.
  if (reason === "close_refused" && error.code === "timeout" && concerned && scripts.includes(concerned)) {
    const text = `${error.message}\nA program must answer with ${step("handoff", {}, "summary")}, or exit.`;
    const names = scripts.map(({ run }) => targetOf(run));
    return { reason, text, next: step("worker close", { names, noHandoff: true }), ...about };
  }
  const text = reason === "layout_conflict" ? error.message : `${error.message}\n${error.hint}`;
  return { reason, text, next: step("task retry", { name: task.name }), ...about };
}

function machineHold(task: Task, error: IntercomError): NewHold {
  const goesOn = `${error.message} It goes on by itself once that machine can be used.`;
  const orDrop = isFinished(task) ? "" : ` If it never will, ${step("task drop", { name: task.name })} ends the task.`;
  // The hint of a refused close names a flag, which no command on a task has.
  const text = isMachineFault(error)
    ? `${goesOn}${orDrop}\n${error.hint}`
    : `${goesOn}\nIf you know that nothing there descends from this team's workers, list it in close.ignore in your configuration.`;
  return {
    reason: "machine",
    text,
    next: step("task retry", { name: task.name }),
    cause: String(error.details?.machine ?? error.details?.doubts),
  };
}

/** Whether the step can succeed once another machine is back. */
export function needsMachine(context: Context, error: IntercomError): boolean {
  return isMachineFault(error) || isUnseenMachine(context, error);
}

/** A lost call that is no start or close leaves no fence: taken again, it first reads what git shows there. */
export function isMachineFault({ code, details }: IntercomError): boolean {
  if (code === "machine_unavailable" || code === "machine_unsupported" || code === "machine_changed") return true;
  return code === "outcome_unknown" && details?.machine !== undefined && details.fence === undefined;
}

/** A worker here can't be closed while one of the user's machines can't be searched for its descendants. */
function isUnseenMachine({ config }: Context, { code, details }: IntercomError): boolean {
  const doubts = code === "inventory_incomplete" ? details?.doubts : undefined;
  return Array.isArray(doubts) && doubts.every((name) => config.machines.has(name));
}
