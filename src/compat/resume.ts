// What a resume does differently for a worker that was imported from pi-intercom.
import { IntercomError } from "../base/errors.ts";
import { flag, hint } from "../base/next-step.ts";
import type { Worker } from "../ledger/workers.ts";

/** Intercom can't see pi-intercom's terminals, and two agents that append to one transcript would corrupt it. */
export function assertOldSessionsEnded(workers: readonly Worker[]): void {
  const names = workers.filter(({ imported }) => imported).map(({ name }) => name);
  if (names.length === 0) return;
  const message = `${names.join(", ")} came from pi-intercom, and Intercom can't tell whether the old Pi session still runs. Two would corrupt one conversation.`;
  throw new IntercomError("confirmation_required", message, {
    hint: hint`Once you have seen that it has ended, resume again with ${flag("worker resume", "yes")}.`,
  });
}

/** What an imported worker is told at its first resume. */
export function introduction({ task }: Worker): string {
  const moved = "You have moved from pi-intercom to Intercom, so use the tools that you have now.";
  return task ? `${moved} Your description was:\n${task}` : moved;
}
