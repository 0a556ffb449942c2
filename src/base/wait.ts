import { setTimeout as sleep } from "node:timers/promises";
import { monotonicMs } from "./clock.ts";
import { cancelled } from "./errors.ts";

/** Sleeps, or throws `cancelled` as soon as the signal aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {
    throw cancelled();
  });
}

/**
 * Polls `look` until it returns a value, at intervals that start short and grow. Returns undefined if the time runs
 * out. It is for short waits on things that give no notification, such as a lock or a process's exit.
 */
export async function pollUntil<T>(
  look: () => T | undefined | Promise<T | undefined>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const deadline = monotonicMs() + timeoutMs;
  for (let gap = 1; ; gap = Math.min(gap * 2, 25)) {
    const found = await look();
    const left = deadline - monotonicMs();
    if (found !== undefined || left <= 0) return found;
    await pause(Math.min(gap, left), signal);
  }
}

/**
 * Lets one task sleep in `wait` until another calls `notify`. If nobody is waiting when `notify` is called, the next `wait`
 * returns at once, so no wake-up is missed.
 */
export class Wakeup {
  #notified = false;
  #wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.#notified = true;
    this.#wake?.();
  };

  /** Returns when `notify` is called or after `ms`, and throws `cancelled` when the signal aborts. */
  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    if (!this.#notified && !signal?.aborted) {
      const timer = setTimeout(this.notify, ms);
      signal?.addEventListener("abort", this.notify);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
      signal?.removeEventListener("abort", this.notify);
      this.#wake = undefined;
    }
    this.#notified = false;
    if (signal?.aborted) throw cancelled();
  }
}
