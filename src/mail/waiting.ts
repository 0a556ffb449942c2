import { monotonicMs } from "../base/clock.ts";
import { Wakeup } from "../base/wait.ts";
import type { Party } from "../ledger/messages.ts";
import type { Context } from "../team/context.ts";
import { partyTopic, teamTopic } from "../team/scope.ts";

/** A lost signal delays a waiter by at most this. */
export const REREAD_MS = 2000;
/** Even a shorter wait lasts this long for core's first list of terminals. Without it, no exit could be seen. */
const FIRST_LIST_MS = 2000;

export interface Waiting {
  /** Whose signals wake it. */
  readonly parties: readonly Party[] | "everyone";
  /** Also wake on core's events, which `client.watch` then shows. */
  readonly watchCore?: boolean;
  /** Undefined waits for ever. */
  readonly timeoutMs: number | undefined;
  /** For a wait on something that sends no signal. */
  readonly rereadMs?: number;
}

/**
 * Looks again at each signal until `look` gives something. Undefined means that the time ran out.
 * The operation's connection to core is closed while it sleeps.
 */
export async function waitFor<T>(
  context: Context,
  { parties, watchCore, rereadMs = REREAD_MS, timeoutMs = Number.POSITIVE_INFINITY }: Waiting,
  look: () => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  const { team, link, client, signal } = context;
  const began = monotonicMs();
  const wakeup = new Wakeup();
  const topics = parties === "everyone" ? [teamTopic(team)] : parties.map((party) => partyTopic(team, party));
  const events = watchCore ? client.watch.listen(wakeup.notify) : undefined;
  const signals = await link.listen(topics, wakeup.notify);
  try {
    for (;;) {
      const heardFromCore = !watchCore || client.watch.hasHeard;
      const deadline = began + (heardFromCore ? timeoutMs : Math.max(timeoutMs, FIRST_LIST_MS));
      context.onLook?.();
      const found = await look();
      const left = deadline - monotonicMs();
      if (found !== undefined || left <= 0) return found;
      // In a deleted ledger, nothing would ever be found.
      context.ledger.database.assertInPlace();
      context.disconnect();
      await wakeup.wait(Math.min(left, rereadMs), signal);
    }
  } finally {
    signals.close();
    events?.close();
  }
}

/**
 * Runs `work` with `client.watch` open, once that shows core's terminals. If core is down or too slow, `work` runs
 * without them. So it does if the call was cancelled before it began, as only waiting can be cancelled.
 */
export async function whileWatchingCore<T>({ client, signal }: Context, work: () => Promise<T>): Promise<T> {
  const wakeup = new Wakeup();
  const events = client.watch.listen(wakeup.notify);
  try {
    if (!client.watch.hasHeard && !signal?.aborted) await wakeup.wait(FIRST_LIST_MS, signal);
    return await work();
  } finally {
    events.close();
  }
}

export function toMs(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : seconds * 1000;
}
