import { isAgent } from "../hosts/registry.ts";
import type { Worker } from "../ledger/workers.ts";
import { currentReport, isStuck } from "../mail/instruction.ts";
import { workerInTurn } from "../tasks/names.ts";
import type { TeamScope } from "../team/scope.ts";

/**
 * Where a worker stood when its program ended.
 * - `finished`: it had reported its work, or its task does not need it now.
 * - `cut_off`: it was in the middle of its work.
 * - `resting`: it was waiting for an instruction or an answer.
 */
export type Progress = "finished" | "cut_off" | "resting";

export function progressOf(scope: TeamScope, worker: Worker): Progress {
  const task = scope.ledger.tasks.unsettledOf(worker.id);
  const report = currentReport(scope, worker);
  if (task) {
    const isHeld = task.hold !== null && task.hold.reason !== "crashed";
    if (isHeld || workerInTurn(scope, task)?.id !== worker.id) return "finished";
  }
  // A command starts afresh, so it has nothing to rest on.
  if (isStuck(report)) return isAgent(worker.agent) ? "resting" : "cut_off";
  if (task) return "cut_off";
  if (report && !report.outdated && report.status !== "working") return "finished";
  return worker.activity === "working" || worker.owed || worker.remote?.seen?.owesReport || !isAgent(worker.agent)
    ? "cut_off"
    : "resting";
}
