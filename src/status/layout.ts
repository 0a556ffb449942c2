import { IntercomError } from "../base/errors.ts";
import { isReferenced, tabNames } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { addressOf } from "../lifecycle/condition.ts";
import type { Context } from "../team/context.ts";

/** What the app's layout shows of a team. */
export interface TeamLayout {
  /** By a terminal's address. */
  readonly tabNames: ReadonlyMap<string, string>;
  /** The ids of the runs that had a pane and have none now. Undefined if the layout has not been read, or can't be. */
  readonly withoutPane: ReadonlySet<string> | undefined;
}

export const NO_LAYOUT: TeamLayout = { tabNames: new Map(), withoutPane: undefined };

export async function readTeamLayout(context: Context): Promise<TeamLayout> {
  // The runs are read first, or one that got its tab in between would seem to lack it.
  const placed = context.ledger.records
    .open(context.team.id)
    .filter((run) => run.stage === "submitted" && run.terminal && !run.remote);
  const { document } = await readLayout(await context.core());
  try {
    const lacking = placed.filter((run) => !isReferenced(document, addressOf(run)));
    return { tabNames: tabNames(document), withoutPane: new Set(lacking.map(({ id }) => id)) };
  } catch (error) {
    if (error instanceof IntercomError) return NO_LAYOUT;
    throw error;
  }
}
