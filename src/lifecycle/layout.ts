import type { CoreConnection } from "../core-client/connection.ts";
import { isReferenced } from "../doc-adapter/locate.ts";
import { type Edit, readLayout, type Swapped, swapLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";

const LAYOUT_WAIT_MS = 30_000;

export function editLayout(context: Context, core: CoreConnection, edit: Edit): Promise<Swapped> {
  return withLayoutLock(context, () => swapLayout(core, edit));
}

/** Intercom's writers take turns under one lock for each core, so a conflict is always with someone else. */
export function withLayoutLock<T>({ ledger, team, signal }: Context, work: () => Promise<T>): Promise<T> {
  const request = { name: `layout ${team.coreId}`, subject: "The layout", timeoutMs: LAYOUT_WAIT_MS, signal };
  return ledger.locks.hold(request, work);
}

export async function hasPane(context: Context, address: string): Promise<boolean> {
  return isReferenced((await readLayout(await context.core())).document, address);
}
