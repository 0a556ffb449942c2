// The app removes the pane of a killed terminal, and never merges its edit with another. So a kill just after a write
// of the layout loses the app's edit, with a toast, and a write just after a kill may meet a conflict.
// Intercom's writes and kills therefore take turns, in all its processes, and the app catches up between the turns.
// Many writes can share a turn, and so can many kills.
import { monotonicMs } from "../base/clock.ts";
import { hasCode } from "../base/errors.ts";
import { pollUntil } from "../base/wait.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import { type Edit, type Swapped, swapLayout } from "../doc-adapter/swap.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Lock } from "../ledger/locks.ts";
import type { Context } from "../team/context.ts";
import { appReadsLastWrite } from "./grace.ts";
import { withLayoutLock } from "./layout.ts";

/** What a close may need for its last checks and its kill, besides its two waits for the app. */
const KILL_TURN_MS = 10_000;
/** Taking locks that are free takes less than this. */
const NO_WAIT_MS = 10;

export interface Audience {
  /** Whether an app may be running. If none is, the write waits for nothing and delays nothing. */
  readonly hasApp: boolean;
  /** A terminal whose `where` label the app will change when it has read this write. */
  readonly witness?: string | undefined;
}

export interface KillTurn {
  /** It may be called more than once. */
  end(): void;
}

/**
 * Makes one edit, once the app has removed the panes of the terminals that Intercom is stopping. If it had to wait for
 * its turn, `recheck` first makes sure that the edit's target is still what it was.
 */
export function editLayout(
  context: Context,
  core: CoreConnection,
  edit: Edit,
  audience: Audience,
  recheck?: () => Promise<unknown>,
): Promise<Swapped> {
  const { ledger, runtime, team } = context;
  const { hasApp, witness = null } = audience;
  const began = monotonicMs();
  return withLayoutLock(context, async () => {
    if (hasApp) await killsEnd(context, began);
    if (monotonicMs() - began > NO_WAIT_MS) await recheck?.();
    const swapped = await swapLayout(core, edit);
    if (hasApp && swapped.written) {
      ifLedgerAllows(() => ledger.layoutWrites.save(team.coreId, { atMs: runtime.now(), witness }));
    }
    return swapped;
  });
}

/**
 * Holds back Intercom's writes, and waits until the app has read the last one. Call it before a close's last check,
 * so that no wait comes between that check and the kill. End the turn when the app has removed the pane.
 */
export async function turnToKill(context: Context): Promise<KillTurn> {
  const { ledger } = context;
  // A writer that waits for kills to end holds the layout's lock, so new kills can't keep it waiting for ever.
  const share = async (): Promise<Lock | undefined> => ledger.locks.tryShare(killsLock(context));
  let lock = await withLayoutLock(context, share, longestTurnMs(context)).catch((error: unknown) => {
    // A suspended writer must not stop a close. At worst the app shows a toast.
    if (hasCode(error, "busy")) return undefined;
    throw error;
  });
  const end = (): void => {
    lock?.release();
    lock = undefined;
  };
  await appReadsLastWrite(context).catch((error: unknown) => {
    end();
    throw error;
  });
  return { end };
}

/** Waits until no close has a turn. A close that is suspended is waited for no longer than a turn can take. */
async function killsEnd(context: Context, began: number): Promise<void> {
  const { ledger, signal } = context;
  const left = began + longestTurnMs(context) - monotonicMs();
  const lock = await pollUntil(() => ledger.locks.tryAcquire(killsLock(context)), left, signal);
  lock?.release();
}

/** Each close shares this lock during its turn. */
function killsLock({ team }: Context): string {
  return `kills ${team.coreId}`;
}

function longestTurnMs({ config }: Context): number {
  return 2 * config.layout.appGraceMs + KILL_TURN_MS;
}
