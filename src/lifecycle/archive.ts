import type { Ending, TerminalRun } from "../ledger/records.ts";
import type { TeamScope } from "../team/scope.ts";
import { discardEnvironment } from "./environment.ts";

/** Saves `closed`, which frees the record's slot. It touches no terminal and no pane. */
export function archive({ ledger, runtime }: TeamScope, record: TerminalRun, ending: Ending): TerminalRun {
  discardEnvironment(ledger.stateDir, record);
  return ledger.records.update(record, { stage: "closed", inFlight: null, ending, closedMs: runtime.now() });
}
