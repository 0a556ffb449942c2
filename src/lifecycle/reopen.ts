// A close that is refused before any kill leaves its run open, as if the close had never been saved.
import { IntercomError } from "../base/errors.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { TeamScope } from "../team/scope.ts";

export async function reopeningOnRefusal<T>(scope: TeamScope, before: TerminalRun, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (isRefusal(error)) reopen(scope, before);
    throw error;
  }
}

/** Whether Intercom itself chose not to go on. A query that failed, or that core refused, leaves the fence instead. */
export function isRefusal(error: unknown): boolean {
  if (!(error instanceof IntercomError) || error.code === "core_refused") return false;
  return error.kind === "refused" || error.kind === "timeout";
}

/** Puts a pending close back in the stage that the run had `before`, unless a kill may have been sent. */
export function reopen({ ledger }: TeamScope, before: TerminalRun): void {
  const run = ledger.records.reread(before);
  if (run.stage !== "close_pending" || run.killSent) return;
  const stage = before.stage === "close_pending" ? "submitted" : before.stage;
  ledger.records.update(run, { stage, inFlight: null, closeOptions: null });
}
