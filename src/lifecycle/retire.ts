import { IntercomError } from "../base/errors.ts";
import { hint } from "../base/next-step.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { addressOf, currentCondition, describe, type TerminalCondition } from "./condition.ts";
import { closeStep } from "./fence.ts";
import { appRemovesPane } from "./grace.ts";

/**
 * Looks at a record that occupies the slot that a new one needs. Unless the result is `running`, the record may be
 * retired. This refuses if a dead pane is left, because only a close removes a pane.
 */
export async function conditionForRetiring(context: Context, record: TerminalRun): Promise<TerminalCondition> {
  const condition = await currentCondition(context, record);
  if (condition.kind === "running" || condition.kind === "replaced") return condition;
  if (await appRemovesPane(context, addressOf(record), condition)) return condition;
  throw new IntercomError(
    "wrong_state",
    `The pane of ${describe(record)} is still there, though its program has ended.`,
    {
      hint: hint`Remove it with ${closeStep(record)}, then give this command again.`,
    },
  );
}

export function assertNotClosing(record: TerminalRun): void {
  if (record.stage !== "close_pending") return;
  throw new IntercomError("wrong_state", `The close of ${describe(record)} is not finished.`, {
    hint: hint`Finish it with ${closeStep(record)}, then give this command again.`,
  });
}
