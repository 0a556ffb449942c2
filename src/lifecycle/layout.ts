import { hasCode } from "../base/errors.ts";
import { Bell } from "../base/wait.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import type { LayoutDocument } from "../doc-adapter/document.ts";
import { isReferenced } from "../doc-adapter/locate.ts";
import { readLayout, type Swapped, swapLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";
import type { Fate } from "./fate.ts";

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

/**
 * Gives the app its chance to remove a dead pane, as a write of ours could cost the user an edit in progress.
 * Returns whether the pane is gone. The grace counts from when the terminal finished.
 */
export async function appRemovesPane(context: Context, address: string, fate: Fate): Promise<boolean> {
  const { runtime, config, session, signal } = context;
  const finishedMs = (fate.kind === "finished" && fate.terminal.finished_ms) || 0;
  const deadline = Math.min(finishedMs, runtime.now()) + config.layout.appGraceMs;
  if (runtime.now() >= deadline) return !(await hasPane(context, address));

  const bell = new Bell();
  const listening = session.watch.listen(bell.ring);
  try {
    let seen: number | undefined;
    for (;;) {
      const left = deadline - runtime.now();
      if (seen !== session.watch.layoutChanges || left <= 0) {
        seen = session.watch.layoutChanges;
        if (!(await hasPane(context, address))) return true;
      }
      if (left <= 0) return false;
      await bell.wait(left, signal);
    }
  } finally {
    listening.close();
  }
}
