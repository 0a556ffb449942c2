import { IntercomError } from "../../base/errors.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import { tabNames } from "../../doc-adapter/locate.ts";
import { readLayout } from "../../doc-adapter/swap.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { Context } from "../../team/context.ts";
import { screenTail } from "../../worker/screen.ts";

/** A delay before asking core, so that a burst of layout writes can end and a dialog can finish drawing. */
const SETTLE_MS = 150;

/**
 * Fetches what core's events don't carry: tab names and a worker's screen. It asks core in the background, and only
 * after an event has shown a change.
 */
export class Lookups {
  tabNames: ReadonlyMap<string, string> = new Map();
  readonly #context: Context;
  readonly #onFound: () => void;
  readonly #timers = new Map<"tabs" | "screen", NodeJS.Timeout>();
  #screen: { readonly cacheKey: string; text: string | undefined } | undefined;

  constructor(context: Context, onFound: () => void) {
    this.#context = context;
    this.#onFound = onFound;
  }

  refreshTabs(): void {
    this.#debounce("tabs", async (context) => {
      this.tabNames = tabNames((await readLayout(await context.core())).document);
    });
  }

  /**
   * The last lines on the screen of a worker that is blocked or has exited. Returns undefined until they have been
   * fetched.
   */
  screenOf({ id, state }: WorkerStatus, terminal: Terminal | undefined): string | undefined {
    if (terminal === undefined || (state !== "blocked" && state !== "exited")) return undefined;
    const cacheKey = JSON.stringify([
      id,
      state,
      terminal.address,
      terminal.status,
      terminal.records,
      terminal.status_ms,
    ]);
    if (this.#screen?.cacheKey === cacheKey) return this.#screen.text;
    const screen: { cacheKey: string; text: string | undefined } = { cacheKey, text: undefined };
    this.#screen = screen;
    this.#debounce("screen", async (context) => {
      const record = context.ledger.records.latestOf(id);
      screen.text = record && (await screenTail(context, record));
    });
    return undefined;
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #debounce(what: "tabs" | "screen", ask: (context: Context) => Promise<void>): void {
    clearTimeout(this.#timers.get(what));
    const run = (): Promise<void> =>
      this.#context.fork(ask).then(this.#onFound, (error: unknown) => {
        // The feed already reports a lost connection to core, and reconnecting triggers another lookup.
        if (!(error instanceof IntercomError)) throw error;
        if (what === "screen") this.#screen = undefined;
      });
    this.#timers.set(what, setTimeout(run, SETTLE_MS));
  }
}
