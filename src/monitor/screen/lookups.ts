import { monotonicMs } from "../../base/clock.ts";
import { IntercomError } from "../../base/errors.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import { workerDiff } from "../../operations/diff.ts";
import { renderDiff } from "../../operations/render/diff.ts";
import { readAnywhere } from "../../remote/anywhere.ts";
import { NO_LAYOUT, readTeamLayout, type TeamLayout } from "../../status/layout.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { TaskStatus } from "../../tasks/view.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { screenTail, tailOf } from "../../worker/screen.ts";

/** A delay before asking, so that a burst of layout writes can end and a dialog can finish drawing. */
const SETTLE_MS = 150;
/** How old a working agent's screen may be: beside the table, and in details that fill the screen. */
const SCREEN_MS = 10_000;
const EXPANDED_SCREEN_MS = 1000;
/** An agent can edit a file again without any change in git's account. */
const WORKING_DIFF_MS = 10_000;

interface Lookup {
  /** What the text is of. */
  readonly subject: string;
  readonly askedMs: number;
  text: string | undefined;
}

/** Fetches, in the background, what core's events and the ledger don't carry: the layout, a screen and a diff. */
export class Lookups {
  layout: TeamLayout = NO_LAYOUT;
  readonly #context: Context;
  readonly #onLayout: () => void;
  readonly #onText: () => void;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #texts = new Map<"screen" | "diff", Lookup>();

  constructor(context: Context, onLayout: () => void, onText: () => void) {
    this.#context = context;
    this.#onLayout = onLayout;
    this.#onText = onText;
  }

  refreshLayout(): void {
    this.#debounce("layout", async (context) => {
      this.layout = await readTeamLayout(context);
      this.#onLayout();
    });
  }

  /** The last lines on a worker's screen. Its history is never asked for, as core would scroll the agent to read that. */
  screenOf(
    { id, state, failed }: WorkerStatus,
    terminal: Terminal | undefined,
    isExpanded: boolean,
  ): string | undefined {
    const hasStopped = state === "blocked" || state === "exited" || failed;
    if (terminal === undefined || state === "closed" || !(hasStopped || state === "working" || isExpanded))
      return undefined;
    const subject = JSON.stringify([id, terminal.address, state, hasStopped && [terminal.status, terminal.records]]);
    const maxAgeMs = isExpanded ? EXPANDED_SCREEN_MS : hasStopped ? Infinity : SCREEN_MS;
    return this.#textOf("screen", subject, maxAgeMs, async (context) => {
      const record = context.ledger.records.latestOf(id);
      if (record?.remote && !hasStopped)
        return tailOf((await readAnywhere(context, workerOf(context, record), 0)).text);
      return record && screenTail(context, record);
    });
  }

  /** A diff is never shown beside a commit that it is not of. */
  diffOf({ id, state, worktree }: WorkerStatus, task: TaskStatus | undefined): string {
    const subject = JSON.stringify([id, worktree?.git, task?.head]);
    const read = (context: Context): Promise<string> =>
      workerDiff.run(context, { name: id }).then(renderDiff, (error: unknown) => {
        if (error instanceof IntercomError) return error.message;
        throw error;
      });
    return this.#textOf("diff", subject, state === "working" ? WORKING_DIFF_MS : Infinity, read) ?? "Reading…";
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  /** Undefined until the first text of this subject has come. An old one stays until a newer has. */
  #textOf(
    what: "screen" | "diff",
    subject: string,
    maxAgeMs: number,
    read: (context: Context) => Promise<string | undefined>,
  ): string | undefined {
    const last = this.#texts.get(what);
    const text = last?.subject === subject ? last.text : undefined;
    if (last?.subject === subject && monotonicMs() - last.askedMs < maxAgeMs) return text;
    const lookup: Lookup = { subject, askedMs: monotonicMs(), text };
    this.#texts.set(what, lookup);
    this.#debounce(what, async (context) => {
      lookup.text = await read(context);
      if (lookup.text !== text) this.#onText();
    });
    return text;
  }

  #debounce(what: "layout" | "screen" | "diff", ask: (context: Context) => Promise<void>): void {
    clearTimeout(this.#timers.get(what));
    const run = (): Promise<void> =>
      this.#context.fork(ask).catch((error: unknown) => {
        // The feed already reports a lost connection to core, and reconnecting brings another lookup.
        if (!(error instanceof IntercomError)) throw error;
        if (what !== "layout") this.#texts.delete(what);
      });
    this.#timers.set(what, setTimeout(run, SETTLE_MS));
  }
}
