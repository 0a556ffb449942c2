import { IntercomError } from "../base/errors.ts";
import { readInventory } from "../core-client/inventory.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { addressOf, conditionIn, describe, type TerminalCondition } from "./condition.ts";
import { closeCommand } from "./fence.ts";
import { appRemovesPane } from "./grace.ts";

/**
 * The condition of a record that is in the way of a new one. Unless it is `running`, the record may be retired: its
 * terminal and its pane are both gone. A dead pane is refused, as removing one is a close's job.
 */
export async function conditionForRetiring(context: Context, record: TerminalRun): Promise<TerminalCondition> {
  const condition = conditionIn(await readInventory(await context.core()), record);
  if (condition.kind === "running" || condition.kind === "replaced") return condition;
  if (await appRemovesPane(context, addressOf(record), condition)) return condition;
  throw new IntercomError(
    "wrong_state",
    `The pane of ${describe(record)} is still there, though its program has ended.`,
    {
      hint: `Remove it with \`${closeCommand(record)}\`, then give this command again.`,
    },
  );
}

export function assertNotClosing(record: TerminalRun): void {
  if (record.stage !== "close_pending") return;
  throw new IntercomError("wrong_state", `The close of ${describe(record)} is not finished.`, {
    hint: `Finish it with \`${closeCommand(record)}\`, then give this command again.`,
  });
}
