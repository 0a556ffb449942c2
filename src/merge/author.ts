import { hasCode } from "../base/errors.ts";
import { readTerminals } from "../core-client/inventory.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf, requireWorker } from "../team/names.ts";
import { stateOf } from "../worker/state.ts";

/** `idle` also means that nothing is about to wake it. Without evidence of either, it counts as `working`. */
export async function authorState(context: Context, workerId: string): Promise<"ended" | "idle" | "working"> {
  const { ledger, runtime, team } = context;
  if (openRecordOf(context, workerId) === undefined) {
    return ledger.records.latestOf(workerId)?.ending === "abandoned" ? "working" : "ended";
  }
  const terminals = await context
    .core()
    .then(readTerminals)
    .catch((error: unknown) => {
      if (hasCode(error, "cancelled")) throw error;
      return undefined;
    });
  const worker = requireWorker(context, workerId);
  const { state, fromReport } = stateOf(runtime, worker, openRecordOf(context, workerId), terminals);
  if (state === "exited" || state === "lost" || state === "closed") return "ended";
  if (state !== "idle") return "working";
  // Mail wakes an agent at once. Any other program reads it when it chooses to.
  const isAgent = !fromReport && worker.process !== null;
  const mayWake = worker.activity === "working" || ledger.messages.anyQueuedFor(team.id, workerId);
  return isAgent && mayWake ? "working" : "idle";
}
