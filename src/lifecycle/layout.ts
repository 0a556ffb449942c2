import { hasCode } from "../base/errors.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import type { LayoutDocument } from "../doc-adapter/document.ts";
import { isReferenced } from "../doc-adapter/locate.ts";
import { readLayout, type Swapped, swapLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";

const LAYOUT_WAIT_MS = 30_000;

/** Intercom's writers take turns under one lock for each core, so a conflict is always with someone else. */
export async function editLayout(
  { ledger, team, signal }: Context,
  core: CoreConnection,
  edit: (document: LayoutDocument) => LayoutDocument,
): Promise<Swapped> {
  const request = { name: `layout ${team.coreId}`, subject: "The layout", timeoutMs: LAYOUT_WAIT_MS, signal };
  try {
    return await ledger.locks.hold(request, () => swapLayout(core, edit));
  } catch (error) {
    if (!hasCode(error, "conflict")) throw error;
    throw error.with({ hint: "Give the same command again: it continues from where this one stopped." });
  }
}

export async function hasPane(context: Context, address: string): Promise<boolean> {
  return isReferenced((await readLayout(await context.core())).document, address);
}
