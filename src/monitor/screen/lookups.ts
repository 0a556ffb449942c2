import { IntercomError } from "../../base/errors.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import { tabNames } from "../../doc-adapter/locate.ts";
import { readLayout } from "../../doc-adapter/swap.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { Context } from "../../team/context.ts";
import { screenTail } from "../../worker/screen.ts";

/** Lets a burst of layout writes end, and a dialog finish drawing, before core is asked. */
const SETTLE_MS = 150;

/** What the monitor must ask core for, as events don't carry it. It asks in the background, and only after one. */
export class Lookups {
  tabNames: ReadonlyMap<string, string> = new Map();
  readonly #context: Context;
  readonly #onFound: () => void;
  readonly #timers = new Map<"tabs" | "screen", NodeJS.Timeout>();
  #screen: { readonly occasion: string; text: string | undefined } | undefined;

  constructor(context: Context, onFound: () => void) {
    this.#context = context;
    this.#onFound = onFound;
  }

  refreshTabs(): void {
    this.#soon("tabs", async (context) => {
      this.tabNames = tabNames((await readLayout(await context.core())).document);
    });
  }

  /** The end of the screen of a worker that waits for a person or has exited, once it has been read. */
  screenOf({ id, state }: WorkerStatus, terminal: Terminal | undefined): string | undefined {
    if (terminal === undefined || (state !== "blocked" && state !== "exited")) return undefined;
    const occasion = JSON.stringify([
      id,
      state,
      terminal.address,
      terminal.status,
      terminal.records,
      terminal.status_ms,
    ]);
    if (this.#screen?.occasion === occasion) return this.#screen.text;
    const screen: { occasion: string; text: string | undefined } = { occasion, text: undefined };
    this.#screen = screen;
    this.#soon("screen", async (context) => {
      const record = context.ledger.records.latestOf(id);
      screen.text = record && (await screenTail(context, record));
    });
    return undefined;
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #soon(what: "tabs" | "screen", ask: (context: Context) => Promise<void>): void {
    clearTimeout(this.#timers.get(what));
    const run = (): Promise<void> =>
      this.#context.fork(ask).then(this.#onFound, (error: unknown) => {
        // The subscription shows a lost core, and its return brings another look.
        if (!(error instanceof IntercomError)) throw error;
        if (what === "screen") this.#screen = undefined;
      });
    this.#timers.set(what, setTimeout(run, SETTLE_MS));
  }
}
