import { monotonicMs } from "../../base/clock.ts";
import { IntercomError } from "../../base/errors.ts";
import type { Terminal } from "../../core-client/terminal.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import { workerDiff } from "../../operations/diff.ts";
import { renderDiff } from "../../operations/render/diff.ts";
import { readAnywhere } from "../../remote/anywhere.ts";
import { askMachines } from "../../remote/around.ts";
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
/** Each look at another machine's screen starts a program there. */
const REMOTE_SCREEN_MS = 3000;
/** An agent can edit a file again without any change in git's account. */
const WORKING_DIFF_MS = 10_000;
/** How often core is asked whether its lines to other machines are up. That asks nothing of those machines. */
const LINES_MS = 4000;

interface Lookup {
  /** What the text is of. */
  readonly subject: string;
  /** When its answer came. Undefined until then, so that a slow answer is never overtaken by the next question. */
  answeredMs: number | undefined;
  text: string | undefined;
}

/** Fetches, in the background, what events and the ledger don't carry: the layout, a line's state, a screen, a diff. */
export class Lookups {
  layout: TeamLayout = NO_LAYOUT;
  readonly #context: Context;
  readonly #onLayout: () => void;
  readonly #onText: () => void;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #texts = new Map<"screen" | "diff", Lookup>();
  #linesCheckedMs = Number.NEGATIVE_INFINITY;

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

  /** Core has no event for a line that drops, and until the next call its workers would seem to go on. */
  checkLines(): void {
    if (monotonicMs() - this.#linesCheckedMs < LINES_MS) return;
    this.#linesCheckedMs = monotonicMs();
    this.#debounce("lines", noticeDroppedLines);
  }

  /** The last lines on a worker's screen. Its history is never asked for, as core would scroll the agent to read that. */
  screenOf(
    { id, machine, state, failed }: WorkerStatus,
    terminal: Terminal | undefined,
    isExpanded: boolean,
  ): string | undefined {
    const hasStopped = state === "blocked" || state === "exited" || failed;
    if (terminal === undefined || state === "closed" || !(hasStopped || state === "working" || isExpanded))
      return undefined;
    // Another machine sends a stopped worker's screen with its state.
    if (machine && hasStopped) return undefined;
    const subject = JSON.stringify([id, terminal.address, state, hasStopped && [terminal.status, terminal.records]]);
    const closelyMs = machine ? REMOTE_SCREEN_MS : EXPANDED_SCREEN_MS;
    const maxAgeMs = isExpanded ? closelyMs : hasStopped ? Infinity : SCREEN_MS;
    return this.#textOf("screen", subject, maxAgeMs, async (context) => {
      const record = context.ledger.records.latestOf(id);
      return record && (record.remote ? remoteScreen : screenTail)(context, record);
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
    const isFresh = last?.answeredMs === undefined || monotonicMs() - last.answeredMs < maxAgeMs;
    if (last?.subject === subject && isFresh) return text;
    const lookup: Lookup = { subject, answeredMs: undefined, text };
    this.#texts.set(what, lookup);
    this.#debounce(what, async (context) => {
      lookup.text = await read(context);
      lookup.answeredMs = monotonicMs();
      if (lookup.text !== text) this.#onText();
    });
    return text;
  }

  #debounce(what: "layout" | "lines" | "screen" | "diff", ask: (context: Context) => Promise<void>): void {
    clearTimeout(this.#timers.get(what));
    const run = (): Promise<void> =>
      this.#context.fork(ask).catch((error: unknown) => {
        // The feed already reports a lost connection to core, and reconnecting brings another lookup.
        if (!(error instanceof IntercomError)) throw error;
        if (what === "screen" || what === "diff") this.#texts.delete(what);
      });
    this.#timers.set(what, setTimeout(run, SETTLE_MS));
  }
}

/** A failure counts as an answer, or a machine in trouble would be called at every frame. The worker's row says why. */
async function remoteScreen(context: Context, record: TerminalRun): Promise<string | undefined> {
  try {
    return tailOf((await readAnywhere(context, workerOf(context, record), 0)).text);
  } catch (error) {
    if (error instanceof IntercomError) return undefined;
    throw error;
  }
}

/** The call that fails saves the reason, and tells every process of it. */
async function noticeDroppedLines(context: Context): Promise<void> {
  const { machines } = await (await context.core()).query("machine.list", {});
  const connected = new Set(machines.flatMap(({ id, state }) => (state === "connected" ? id : [])));
  const inUse = context.ledger.machines.withOpenWorkers(context.team.id);
  if (inUse.some(({ coreId, trouble }) => !trouble && !connected.has(coreId))) await askMachines(context);
}
