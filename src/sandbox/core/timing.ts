import { setTimeout as sleep } from "node:timers/promises";

/** Whether the promise settled in time. */
export function within(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** A pause that doesn't keep the process alive once the sandbox has closed. */
export function delay(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}

/** Lets calls wait for a condition on state that others change. */
export class Changes {
  readonly #watchers = new Set<() => void>();

  announce(): void {
    for (const watcher of [...this.#watchers]) watcher();
  }

  /** Calls `look` now and after every change, until it returns a value. Returns undefined if the time runs out. */
  until<T>(look: () => T | undefined, ms: number): Promise<T | undefined> {
    return new Promise((resolve) => {
      const finish = (found?: T): void => {
        clearTimeout(timer);
        this.#watchers.delete(watcher);
        resolve(found);
      };
      const watcher = (): void => {
        const found = look();
        if (found !== undefined) finish(found);
      };
      const timer = setTimeout(finish, Math.min(ms, 2 ** 31 - 1)).unref();
      this.#watchers.add(watcher);
      watcher();
    });
  }
}
