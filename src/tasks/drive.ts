// The driver's loop. It holds the board's lock, and takes each task's next step. Steps of different tasks run at once.
import { monotonicMs } from "../base/clock.ts";
import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Lock } from "../ledger/locks.ts";
import { notifyCoordinator } from "../mail/post.ts";
import { waitFor } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { announce } from "../team/scope.ts";
import { noticeNews } from "../worker/news.ts";
import { holdAfterFailure, isPassing } from "./failures.ts";
import { boardLock } from "./lock.ts";
import { nextSteps } from "./next.ts";
import { tellIfCrowdedOut } from "./places.ts";
import type { Step } from "./step.ts";

/** A step that got nowhere is tried again after a pause, which doubles up to the longest. */
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 16_000;

interface Job {
  readonly step: Step;
  readonly cancel: AbortController;
  readonly done: Promise<void>;
}

interface Attempt {
  /** The step's name, with its task as it was then. */
  readonly what: string;
  readonly pauseMs: number;
  readonly endedMs: number;
}

/** A driver that is killed can't say when it stopped, so it says this often that it drives. */
const NOTE_DRIVEN_MS = 30_000;

/** Drives until no task is left, or until the context's signal aborts. It waits while another process drives. */
export async function drive(context: Context, onFault: (error: IntercomError) => void): Promise<void> {
  const { ledger, team, client } = context;
  const jobs = new Jobs(context, onFault);
  let lock: Lock | undefined;
  let notedMs = Number.NEGATIVE_INFINITY;
  const noteDriven = (): void => {
    notedMs = monotonicMs();
    ifLedgerAllows(() => ledger.teams.update(ledger.teams.ensure(team), { drivenMs: context.runtime.now() }));
  };
  const look = async (): Promise<true | undefined> => {
    if (jobs.isEmpty && !ledger.tasks.anyUnsettled(team.id)) return true;
    lock ??= ledger.locks.tryAcquire(boardLock(team));
    if (lock === undefined || !client.watch.hasHeard) return undefined;
    if (monotonicMs() - notedMs > NOTE_DRIVEN_MS) noteDriven();
    await jobs.takeSteps().catch((error: unknown) => jobs.report(toIntercomError(error)));
    return undefined;
  };
  try {
    await waitFor(context, { parties: "everyone", watchCore: true, timeoutMs: undefined }, look);
  } finally {
    await jobs.cancelAll();
    if (lock) noteDriven();
    lock?.release();
    if (lock) announce(context);
  }
}

/** The steps that are under way. */
class Jobs {
  readonly #context: Context;
  readonly #onFault: (error: IntercomError) => void;
  readonly #running = new Map<string, Job>();
  readonly #attempts = new Map<string, Attempt>();

  constructor(context: Context, onFault: (error: IntercomError) => void) {
    this.#context = context;
    this.#onFault = onFault;
  }

  get isEmpty(): boolean {
    return this.#running.size === 0;
  }

  async takeSteps(): Promise<void> {
    const context = this.#context.afresh(this.#context.signal);
    await noticeNews(context);
    this.#cancelOutdated();
    const running = [...this.#running.values()].map(({ step }) => step);
    const next = nextSteps(context, running);
    for (const each of next) if (each.kind === "step") this.#begin(each);
    if (this.isEmpty) tellIfCrowdedOut(context, next);
  }

  async cancelAll(): Promise<void> {
    const jobs = [...this.#running.values()];
    for (const { cancel } of jobs) cancel.abort();
    await Promise.all(jobs.map(({ done }) => done));
  }

  /** For a fault that no task can be held for, such as a configuration file that can't be read. */
  report(error: IntercomError): void {
    if (error.code === "cancelled") return;
    const text = `The tasks can't go on. ${error.message} ${error.hint}`;
    ifLedgerAllows(() =>
      notifyCoordinator(this.#context, { reason: "board_fault", key: `board ${error.message}`, text }),
    );
    this.#onFault(error);
  }

  #cancelOutdated(): void {
    for (const { step, cancel } of this.#running.values()) {
      const current = this.#context.ledger.tasks.find(step.task.id);
      if (current?.revision === step.task.revision) continue;
      if (step.isCancellable || (step.opens && current?.state === "dropped")) cancel.abort();
    }
  }

  #begin(step: Step): void {
    const key = step.key ?? step.task.id;
    if (this.#running.has(key)) return;
    const what = JSON.stringify([step.name, step.task]);
    const last = this.#attempts.get(key);
    const isRepeat = last?.what === what;
    if (isRepeat && monotonicMs() < last.endedMs + last.pauseMs) return;
    const pauseMs = isRepeat ? Math.min(2 * last.pauseMs, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    const cancel = new AbortController();
    const done = this.#take(step, cancel.signal).finally(() => {
      this.#running.delete(key);
      this.#attempts.set(key, { what, pauseMs, endedMs: monotonicMs() });
      if (this.#context.ledger.tasks.find(step.task.id)?.settled) this.#attempts.delete(key);
      announce(this.#context);
    });
    this.#running.set(key, { step, cancel, done: done.catch((error: unknown) => this.report(toIntercomError(error))) });
  }

  async #take(step: Step, signal: AbortSignal): Promise<void> {
    const context = this.#context.afresh(signal);
    try {
      await context.fork(async (fork) => step.run(fork));
    } catch (thrown) {
      const error = toIntercomError(thrown);
      if (isPassing(error)) return;
      if (step.failure === undefined) throw error;
      holdAfterFailure(context, step.task, step.failure, error);
    }
  }
}
