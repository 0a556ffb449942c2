import { monotonicMs } from "../base/clock.ts";
import { pause } from "../base/wait.ts";
import type { Ledger } from "./ledger.ts";

/** How long one batch holds the write lock, and how long others then have it to themselves. */
const TURN_MS = 25;

/** Writes each item in order, in short transactions, so that a long job holds up no other command. */
export async function writeInTurns<Item>(
  ledger: Ledger,
  items: readonly Item[],
  write: (item: Item) => void,
  signal?: AbortSignal,
): Promise<void> {
  // Last first, as they are taken from the end.
  const left = items.toReversed();
  while (left.length > 0) {
    ledger.transaction(() => {
      const deadline = monotonicMs() + TURN_MS;
      for (let item = left.pop(); item !== undefined; item = monotonicMs() < deadline ? left.pop() : undefined) {
        write(item);
      }
    });
    if (left.length > 0) await pause(TURN_MS, signal);
  }
}
