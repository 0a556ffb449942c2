// Whoever waits, moves the mail: there is no daemon. This file is small, because every wait loads it.

import { IntercomError } from "../base/errors.ts";
import { outsideJournals } from "../base/journal.ts";
import { Wakeup } from "../base/wait.ts";
import type { Context } from "../team/context.ts";

/** One process's offer to follow a team's other machines. */
export class Follower {
  readonly #context: Context;
  readonly #stop = new AbortController();
  readonly #caughtUp = new Wakeup();
  #following: Promise<void> | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Begins to follow, if the team has ever had a worker on another machine. It costs one query if it has not. */
  readonly offer = (): void => {
    const { ledger, team } = this.#context;
    if (this.#following || this.#stop.signal.aborted || !ledger.machines.any(team.id)) return;
    this.#following = outsideJournals(async () => {
      const { follow } = await import("./follow.ts");
      await follow(this.#context.afresh(this.#stop.signal), this.#caughtUp.notify);
    }).catch((error: unknown) => {
      // The wait reports a ledger that can't be read. The next offer begins again.
      if (!(error instanceof IntercomError)) throw error;
      this.#following = undefined;
    });
  };

  /** Waits until every machine has been asked once, but for at most `limitMs`. */
  async catchUp(limitMs: number): Promise<void> {
    const { ledger, team, runtime, signal } = this.#context;
    this.offer();
    if (this.#following === undefined) return;
    const beganMs = runtime.steadyNow();
    await this.#caughtUp.wait(limitMs, signal);
    const { noteLate } = await import("./trouble.ts");
    for (const machine of ledger.machines.withOpenWorkers(team.id)) {
      if ((machine.heard?.steadyMs ?? 0) < beganMs && machine.missed === null) noteLate(this.#context, machine);
    }
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#following;
  }
}
