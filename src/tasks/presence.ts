import type { TerminalRun } from "../ledger/records.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { readIfUnlocked } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { hasToldOfEnd } from "../worker/news.ts";
import { type Part, workerIn } from "./names.ts";

/** Where one of a task's workers stands, by the ledger. */
export type Presence =
  /** It has never run. `worker` is set if its start stopped part of the way. */
  | { readonly kind: "unstarted"; readonly worker: Worker | undefined }
  | {
      /**
       * `busy`: a command is working on it. `fenced`: only `recover` may. `unplaced`: it runs, but has no tab yet.
       * `parked`: the driver has closed it for the time being. `ended`: core has shown its end, or someone closed it.
       */
      readonly kind: "running" | "busy" | "fenced" | "unplaced" | "parked" | "ended";
      readonly worker: Worker;
      readonly run: TerminalRun;
    };

export function presenceOf(context: Context, task: Task, part: Part): Presence {
  const worker = workerIn(context, task, part);
  // Core refused such a run, so nothing was started.
  const run =
    worker && context.ledger.records.one("workerId = ? AND ending IS NOT 'refused' ORDER BY rowid DESC", worker.id);
  return worker && run ? { kind: kindOf(context, task, run), worker, run } : { kind: "unstarted", worker };
}

function kindOf(context: Context, task: Task, run: TerminalRun): Exclude<Presence["kind"], "unstarted"> {
  const isParked = task.parked.includes(run.id);
  if (run.stage === "closed") return isParked ? "parked" : "ended";
  if (run.stage === "submitted" && run.inFlight === null) {
    return isParked ? "busy" : hasToldOfEnd(context, run) ? "ended" : "running";
  }
  const resting = readIfUnlocked(context, run);
  if (resting?.stage !== run.stage || resting.inFlight !== run.inFlight) return "busy";
  if (run.inFlight !== null) return "fenced";
  if (isParked) return "busy";
  return run.stage === "attach_pending" ? "unplaced" : "fenced";
}

/** The task's `parked`, with the run of this worker added if it has ended. It is then resumed when it is needed. */
export function parkedIfEnded(context: Context, task: Task, part: Part): readonly string[] {
  const presence = presenceOf(context, task, part);
  return presence.kind === "ended" ? [...task.parked, presence.run.id] : task.parked;
}
