import { isReferenced } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";

const LAYOUT_WAIT_MS = 30_000;

/** Intercom's writers share one lock for each core, so they never conflict with each other. */
export function withLayoutLock<T>(
  { ledger, team, signal }: Context,
  work: () => Promise<T>,
  timeoutMs: number = LAYOUT_WAIT_MS,
): Promise<T> {
  return ledger.locks.hold({ name: `layout ${team.coreId}`, subject: "The layout", timeoutMs, signal }, work);
}

export async function hasPane(context: Context, address: string): Promise<boolean> {
  return isReferenced((await readLayout(await context.core())).document, address);
}
