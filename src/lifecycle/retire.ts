import { IntercomError } from "../base/errors.ts";
import { readInventory } from "../core-client/inventory.ts";
import type { OwnedRecord } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { addressOf, describe, type Fate, fateIn } from "./fate.ts";
import { closeCommand } from "./fence.ts";
import { appRemovesPane } from "./grace.ts";

/**
 * The fate of a record that is in the way of a new one. Unless it is `running`, the record may be retired: its
 * terminal and its pane are both gone. A dead pane is refused, as removing one is a close's job.
 */
export async function fateForRetiring(context: Context, record: OwnedRecord): Promise<Fate> {
  const fate = fateIn(await readInventory(await context.core()), record);
  if (fate.kind === "running" || fate.kind === "replaced") return fate;
  if (await appRemovesPane(context, addressOf(record), fate)) return fate;
  throw new IntercomError(
    "wrong_state",
    `The pane of ${describe(record)} is still there, though its program has ended.`,
    {
      hint: `Remove it with \`${closeCommand(record)}\`, then give this command again.`,
    },
  );
}

export function assertNotClosing(record: OwnedRecord): void {
  if (record.stage !== "close_pending") return;
  throw new IntercomError("wrong_state", `The close of ${describe(record)} is not finished.`, {
    hint: `Finish it with \`${closeCommand(record)}\`, then give this command again.`,
  });
}
