import { sep } from "node:path";
import { monotonicMs } from "../../base/clock.ts";
import { toIntercomError } from "../../base/errors.ts";
import { step } from "../../base/next-step.ts";
import { type CoreView, watchCore } from "../../core-client/events.ts";
import { LAYOUT_DOCUMENT } from "../../core-client/methods.ts";
import type { Task } from "../../ledger/tasks.ts";
import type { Signal } from "../../link/frames.ts";
import { viewMail } from "../../mail/view.ts";
import { snapshotOf, type TeamStatus, type WorkerStatus } from "../../status/snapshot.ts";
import type { Context } from "../../team/context.ts";
import { teamTopic } from "../../team/scope.ts";
import { wholeTask } from "../../worker/show.ts";
import { withAccount } from "../../worker/worktree-view.ts";
import { Accounts } from "./accounts.ts";
import { Lookups } from "./lookups.ts";
import type { Scene, WorkerDetails } from "./scene.ts";

/** How often the ledger is reread anyway, in case a signal was lost or a command died before sending one. */
export const REFRESH_MS = 5000;
const RECENT_MAIL = 8;
/** Only this many of the latest messages are searched, so a long history doesn't slow down drawing. */
const MAIL_SEARCHED = 5000;
const OTHER_CORE = `Another core now answers. This team's terminals are not on it: see ${step("recover")}.`;

/** Keeps the screen's data up to date from core's events and the link's signals. It never changes the team. */
export class Feed {
  readonly #context: Context;
  readonly #onChange: () => void;
  readonly #lookups: Lookups;
  readonly #accounts: Accounts;
  readonly #activity = new Map<string, string>();
  readonly #detailsCache = new Map<string, Omit<WorkerDetails, "screen">>();
  readonly #subscriptions: { close(): void }[] = [];
  #terminals: CoreView["terminals"] | undefined;
  #status: TeamStatus | undefined;
  #held: readonly Task[] = [];
  #readAtMs = 0;
  #stale = true;
  #coreTrouble: string | undefined;
  #ledgerTrouble: string | undefined;

  constructor(context: Context, onChange: () => void) {
    this.#context = context;
    this.#onChange = onChange;
    this.#lookups = new Lookups(context, () => this.#changed());
    this.#accounts = new Accounts(context, () => this.#changed());
  }

  /** Resolves once core has answered or proved unreachable, so that the first frame is accurate. */
  async start(): Promise<void> {
    const { link, runtime, client, team } = this.#context;
    this.#subscriptions.push(await link.listen([teamTopic(team)], (signal) => this.#onSignal(signal)));
    await new Promise<void>((resolve) => {
      const update = (view: CoreView | undefined, trouble: string | undefined): void => {
        this.#onCoreView(view, trouble);
        resolve();
      };
      const watch = watchCore(runtime, client.endpoint, {
        onChange: (view) => (view.coreId === team.coreId ? update(view, undefined) : update(undefined, OTHER_CORE)),
        onLost: ({ message }) => update(undefined, `Core is lost, so states are unknown. Reconnecting. ${message}`),
        onDocument: (name) => name === LAYOUT_DOCUMENT && this.#lookups.refreshTabs(),
      });
      this.#subscriptions.push(watch);
    });
  }

  /** Reads the ledger only if something has changed, or the last reading is old. */
  scene(): Scene {
    const { runtime, team } = this.#context;
    const due = this.#stale || monotonicMs() - this.#readAtMs >= REFRESH_MS;
    const status = due || this.#status === undefined ? this.#read() : this.#status;
    return {
      status,
      title: team.root.startsWith(runtime.home + sep) ? `~${team.root.slice(runtime.home.length)}` : team.root,
      elapsedMs: monotonicMs() - this.#readAtMs,
      activity: this.#activity,
      held: this.#held,
      trouble: this.#ledgerTrouble ?? this.#coreTrouble,
    };
  }

  details(worker: WorkerStatus): WorkerDetails {
    const details = this.#detailsCache.get(worker.id) ?? this.#readDetails(worker);
    this.#detailsCache.set(worker.id, details);
    return { ...details, screen: this.#lookups.screenOf(worker, this.#terminals?.get(worker.terminal ?? "")) };
  }

  close(): void {
    for (const subscription of this.#subscriptions) subscription.close();
    this.#lookups.close();
    this.#accounts.close();
  }

  #onCoreView(view: CoreView | undefined, trouble: string | undefined): void {
    if (view && this.#terminals === undefined) this.#lookups.refreshTabs();
    this.#terminals = view?.terminals;
    this.#coreTrouble = trouble;
    this.#changed();
  }

  #onSignal(signal: Signal): void {
    if (signal.type === "activity") this.#activity.set(signal.worker, signal.text);
    else this.#stale = true;
    this.#onChange();
  }

  #changed(): void {
    this.#stale = true;
    this.#onChange();
  }

  #read(): TeamStatus {
    const before = this.#status;
    try {
      const core = { terminals: this.#terminals, tabNames: this.#lookups.tabNames };
      const status = snapshotOf(this.#context, core);
      this.#held = this.#context.ledger.tasks.begun(this.#context.team.id).filter(({ hold }) => hold !== null);
      this.#accounts.refresh(status.workers, this.#activity);
      this.#status = { ...status, workers: status.workers.map((worker) => this.#withAccount(worker)) };
    } catch (error) {
      if (before === undefined) throw error;
      this.#ledgerTrouble = `This view is out of date. ${toIntercomError(error).message}`;
      return before;
    }
    this.#readAtMs = monotonicMs();
    this.#stale = false;
    this.#ledgerTrouble = undefined;
    this.#detailsCache.clear();
    this.#clearActivityOfEndedTurns(before?.workers ?? [], this.#status.workers);
    return this.#status;
  }

  #withAccount(worker: WorkerStatus): WorkerStatus {
    const git = this.#accounts.of(worker.id);
    return worker.worktree && git ? { ...worker, worktree: withAccount(worker.worktree, git) } : worker;
  }

  /**
   * Clears a worker's activity only when its turn ends. Being idle is not enough, because activity can arrive just
   * before the state changes to working.
   */
  #clearActivityOfEndedTurns(before: readonly WorkerStatus[], now: readonly WorkerStatus[]): void {
    const inTurn = (workers: readonly WorkerStatus[]): string[] =>
      workers.filter(({ state }) => state === "working" || state === "blocked").map(({ id }) => id);
    const stillInTurn = new Set(inTurn(now));
    for (const id of inTurn(before)) if (!stillInTurn.has(id)) this.#activity.delete(id);
  }

  #readDetails({ id, task, report, handoff }: WorkerStatus): Omit<WorkerDetails, "screen"> {
    const context = this.#context;
    const { ledger, team } = context;
    const previews = { task, report: report?.summary ?? null, handoff: handoff?.summary ?? null, mail: [] };
    const worker = this.#ledgerTrouble ? undefined : ledger.workers.find(id);
    if (worker === undefined) return previews;
    // All ages in a scene are measured at the time when the ledger was last read.
    const runtimeAtRead = { ...context.runtime, now: () => this.#readAtMs };
    const scope = { ledger, team, link: context.link, runtime: runtimeAtRead };
    return {
      task: wholeTask(scope, worker),
      report: worker.report?.summary ?? null,
      handoff: ledger.handoffs.latestOf(id)?.summary ?? null,
      mail: ledger.messages
        .recentStarts(team.id, { party: id, afterId: ledger.messages.lastId() - MAIL_SEARCHED }, RECENT_MAIL)
        .map((message) => viewMail(scope, message)),
    };
  }
}
