// There is no daemon, so each process that waits on a team also looks out for what needs a person.
import { monotonicMs } from "../base/clock.ts";
import { IntercomError } from "../base/errors.ts";
import { outsideJournals } from "../base/journal.ts";
import type { Config } from "../config/config.ts";
import { pendingOf } from "../recovery/recover.ts";
import type { Context } from "../team/context.ts";
import { noticeBudgets } from "../worker/budget.ts";
import { observe } from "../worker/observe.ts";
import { attentionOf } from "./attention.ts";
import type { Attention, AttentionReason } from "./entry.ts";
import { notify } from "./notify.ts";
import { saveSightings } from "./sightings.ts";

/** A busy team is looked at no more often than this. */
const BUSY_MS = 1000;
/** Without news, only time can change the list. */
const QUIET_MS = 15_000;

export class Lookout {
  readonly #context: Context;
  readonly #notifying = new Set<Promise<void>>();
  #lookedMs = Number.NEGATIVE_INFINITY;
  #mark = "";
  #config: { readonly value: Config | undefined; readonly readMs: number } | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Call it at each signal and on a timer, while listening to `client.watch`. It costs little if nothing is new. */
  look(): void {
    const sinceMs = monotonicMs() - this.#lookedMs;
    // Tokens are used without any signal.
    const isDue = sinceMs >= QUIET_MS || Boolean(this.#config?.value?.budget.tokens);
    if (sinceMs >= BUSY_MS) this.#lookIf(isDue);
  }

  /** Acts on a list that the caller has made itself, with core in reach. */
  saw(entries: readonly Attention[], blindTo: readonly AttentionReason[] = []): void {
    const context = this.#context;
    if (context.caller.workerId !== null || !context.ledger.teams.exists(context.team.id)) return;
    quietly(() => {
      const config = this.#readConfig();
      const argv = config?.notify;
      for (const entry of saveSightings(context, { entries, blindTo, notifies: Boolean(argv) })) {
        const running = notify(context, argv ?? [], entry).finally(() => this.#notifying.delete(running));
        this.#notifying.add(running);
      }
      noticeBudgets(context, config?.budget.tokens ?? null);
    });
  }

  /** Takes a last look, as whatever has ended a wait may need a person. */
  async finish(): Promise<void> {
    if (!this.#context.signal?.aborted) this.#lookIf(false);
    await this.settle();
  }

  /** Resolves once each `notify` has ended or been left to run. Call it before the ledger is closed. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#notifying);
  }

  #lookIf(isDue: boolean): void {
    const context = this.#context;
    const { ledger, team, client, caller } = context;
    const terminals = client.watch.terminalsOf(team.coreId);
    if (terminals === undefined || caller.workerId !== null) return;
    quietly(() => {
      const mark = [client.watch.changes, ledger.messages.lastId(), ledger.taskEntries.lastId()].join();
      if (!isDue && mark === this.#mark) return;
      [this.#mark, this.#lookedMs] = [mark, monotonicMs()];
      const workers = ledger.workers.open(team.id).map((worker) => observe(context, worker, terminals));
      // Reading the layout at each of its changes is left to the monitor.
      this.saw(attentionOf(context, { workers, pending: pendingOf(context, null), withoutPane: undefined }), [
        "no_tab",
      ]);
    });
  }

  #readConfig(): Config | undefined {
    if (this.#config === undefined || monotonicMs() - this.#config.readMs >= QUIET_MS) {
      this.#config = { value: quietly(() => this.#context.afresh(undefined).config), readMs: monotonicMs() };
    }
    return this.#config.value;
  }
}

/** A busy ledger or a mistake in the configuration must not end the caller's own work, which reports those itself. */
function quietly<T>(work: () => T): T | undefined {
  try {
    return outsideJournals(work);
  } catch (error) {
    if (error instanceof IntercomError) return undefined;
    throw error;
  }
}

/** Runs an operation that waits. `work` must call `look` at each of its own looks. */
export async function withLookout<T>(context: Context, work: (look: () => void) => Promise<T>): Promise<T> {
  const lookout = new Lookout(context);
  try {
    return await work(() => lookout.look());
  } finally {
    await lookout.finish();
  }
}
