import { accessDenied, IntercomError } from "../base/errors.ts";
import { type Hint, hint } from "../base/next-step.ts";
import { assertNoLiveDescendant } from "../core-client/descendants.ts";
import { readInventory } from "../core-client/inventory.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { removePane } from "../doc-adapter/edits.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { CloseOptions, TerminalRun } from "../ledger/records.ts";
import { sameTerminal } from "../ledger/teams.ts";
import { livenessOf } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { runsInside } from "../team/own-run.ts";
import {
  addressOf,
  awaitEnd,
  conditionOf,
  currentCondition,
  describe,
  noLongerRunning,
  subjectOf,
  type TerminalCondition,
} from "./condition.ts";
import { abandonStep } from "./fence.ts";

export interface Checked {
  readonly condition: TerminalCondition;
  /** The machines and terminals that `ignore` waived. */
  readonly waived: readonly string[];
}

/**
 * Step 1 of a close. Looks at the terminal, and refuses if it runs and may not be stopped. The inventory is read last,
 * so that a new child terminal has the least time to appear between this check and the kill.
 */
export async function checkClosable(context: Context, record: TerminalRun, options: CloseOptions): Promise<Checked> {
  const ignore = [...options.ignore, ...context.config.close.ignore];
  const core = await context.core();
  const [{ document }, first] = await Promise.all([readLayout(core), currentCondition(context, record)]);
  // Nothing will be stopped, so there is no need to wait for other machines.
  if (first.kind !== "running") return { condition: first, waived: [] };
  const inventory = await readInventory(core);
  const listed = conditionOf(record, inventory.terminals.get(addressOf(record)));
  const condition = listed.kind === "running" ? await checkProcess(context, record, listed.terminal) : listed;
  if (condition.kind !== "running") return { condition, waived: [] };

  assertNotOwnTerminal(context, record);
  // The result is discarded. If the pane can't be removed, this throws now, before anything has been stopped.
  removePane(document, addressOf(record));
  return {
    condition,
    waived: assertNoLiveDescendant(inventory, addressOf(record), {
      subject: subjectOf(record),
      command: record.workerId === null ? "monitor close" : "worker close",
      ignore,
    }),
  };
}

/** The hint for a terminal that can no longer be proven ours. */
export function giveUpHint(record: TerminalRun): Hint {
  return hint`If you are sure of it, end it yourself with \`hc kill ${addressOf(record)}\` and close again. To leave it running and drop it from the team: ${abandonStep(record)}.`;
}

async function checkProcess(context: Context, record: TerminalRun, terminal: Terminal): Promise<TerminalCondition> {
  const liveness = record.process && livenessOf(context.runtime, record.process);
  if (liveness === "reused") {
    const message = `Not closed: process ${record.pid} of ${describe(record)} has another start time than the one that Intercom launched.`;
    throw new IntercomError("identity_changed", message, { hint: giveUpHint(record) });
  }
  if (liveness === "unknown" && record.workerId !== null)
    throw accessDenied(`the process of ${describe(record)}`, undefined);
  if (liveness !== "gone") return { kind: "running", terminal };
  return (await awaitEnd(context, record)) ?? noLongerRunning(terminal);
}

/** Ancestors of the caller's terminal need no check here: the check for live descendants refuses them. */
function assertNotOwnTerminal({ caller, runtime }: Context, record: TerminalRun): void {
  const inside = caller.terminal ? sameTerminal(caller.terminal, record.terminal) : runsInside(runtime, record);
  if (!inside) return;
  throw new IntercomError("not_allowed", `Not closed: ${describe(record)} is the terminal that this command runs in.`, {
    hint: "Close it from another terminal.",
  });
}
