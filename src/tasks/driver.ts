// Whoever waits, drives: there is no daemon. This file is small, because every wait loads it.
import { hasCode, type IntercomError, toIntercomError } from "../base/errors.ts";
import { outsideJournals, recordWrite } from "../base/journal.ts";
import type { Context } from "../team/context.ts";
import { announce } from "../team/scope.ts";

/** One process's offer to drive a team's board. It gets to drive whenever no other process does. */
export class Driver {
  readonly #context: Context;
  readonly #onFault: (error: IntercomError) => void;
  readonly #stop = new AbortController();
  #driving: Promise<void> | undefined;

  constructor(context: Context, onFault: (error: IntercomError) => void) {
    this.#context = context;
    this.#onFault = onFault;
  }

  /** Begins to drive, if there are tasks. A worker never drives, and neither does a caller that couldn't start one. */
  offer(): void {
    const { ledger, team, caller } = this.#context;
    if (this.#driving || this.#stop.signal.aborted || caller.workerId !== null || caller.terminal === null) return;
    if (!ledger.tasks.anyUnsettled(team.id)) return;
    // A plan can run for days, and the journal of the waiting operation would keep each of its writes.
    this.#driving = outsideJournals(async () => {
      const { drive } = await import("./drive.ts");
      await drive(this.#context.afresh(this.#stop.signal), this.#onFault);
    })
      .catch((error: unknown) => {
        if (!hasCode(error, "cancelled")) this.#onFault(toIntercomError(error));
      })
      .finally(() => {
        this.#driving = undefined;
      });
  }

  /** Cancels the steps that are under way, and resolves once they have ended. The next driver takes them again. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#driving;
  }
}

/** Runs an operation that waits. It must call `offer` at each look, which also throws any fault of the driver's. */
export async function whileDriving<T>(context: Context, work: (offer: () => void) => Promise<T>): Promise<T> {
  const { ledger, team } = context;
  const firstEntry = ledger.taskEntries.lastId();
  let fault: IntercomError | undefined;
  const driver = new Driver(context, (error) => {
    fault ??= error;
    announce(context);
  });
  try {
    return await work(() => {
      if (fault) throw fault;
      driver.offer();
    });
  } finally {
    await driver.stop();
    for (const id of new Set(ledger.taskEntries.after(team.id, firstEntry).map(({ taskId }) => taskId))) {
      recordWrite({ place: "board", id, before: {}, after: ledger.tasks.find(id) ?? null });
    }
  }
}
