import type { CloseOptions, TerminalRun } from "../../ledger/records.ts";
import { type Closed, removeDeadPane, requireEnded, saveAndRecheck, viewClosed } from "../../lifecycle/close.ts";
import type { Context } from "../../team/context.ts";
import { confirmExit, type Exit } from "./exit.ts";

/**
 * Closes a run whose program has already ended, and so gives no handoff and needs no kill. It saves the last screen and
 * removes the dead pane. `saveClosed` then writes the stage `closed`, with whatever belongs in the same transaction.
 */
export async function closeEnded(
  context: Context,
  run: TerminalRun,
  options: CloseOptions,
  saveClosed: (run: TerminalRun) => void,
): Promise<Closed & Exit> {
  const pending = await saveAndRecheck(context, run, options);
  const end = requireEnded(pending);
  const exit = await confirmExit(context, run, end);
  const pane = await removeDeadPane(context, pending, end);
  saveClosed(pending.run);
  return { ...viewClosed(pending, end, pane), ...exit };
}
