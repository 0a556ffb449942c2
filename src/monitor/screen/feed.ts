import { AGENT_GRACE_MS } from "../../attention/attention.ts";
import { Lookout } from "../../attention/lookout.ts";
import { monotonicMs } from "../../base/clock.ts";
import { toIntercomError } from "../../base/errors.ts";
import { step } from "../../base/next-step.ts";
import { type CoreView, watchCore } from "../../core-client/events.ts";
import { LAYOUT_DOCUMENT } from "../../core-client/methods.ts";
import { tokensOf, UNKNOWN_USAGE } from "../../hosts/usage.ts";
import type { Signal } from "../../link/frames.ts";
import { Follower } from "../../remote/follower.ts";
import type { TeamStatus, WorkerStatus } from "../../status/snapshot.ts";
import type { Context } from "../../team/context.ts";
import { nameKey } from "../../team/names.ts";
import { teamTopic } from "../../team/scope.ts";
import { readTeamUsage } from "../../worker/usage.ts";
import { withAccount } from "../../worker/worktree-view.ts";
import { Accounts } from "./accounts.ts";
import { type Dossier, readDossier } from "./dossier.ts";
import { Lookups } from "./lookups.ts";
import { readTeam } from "./reading.ts";
import { type Row, rowsOf } from "./rows.ts";
import type { Scene } from "./scene.ts";

/** How often the ledger is looked at anyway, in case a signal was lost or a command died before sending one. */
export const REFRESH_MS = 5000;
/** If the ledger is unchanged and nobody is at work, only a process's death can be news. It is looked for this often. */
const STILL_REFRESH_MS = 15_000;
const OTHER_CORE = `Another core now answers. This team's terminals are not on it: see ${step("recover")}.`;

/** The team at one moment. */
interface Read extends Pick<Scene, "status" | "rows" | "unlisted"> {
  readonly filter: string;
  readonly atMs: number;
  readonly atWallMs: number;
  readonly ledgerVersion: number;
}

/** Keeps the screen's data up to date from core's events and the link's signals. It only moves other machines' mail. */
export class Feed {
  readonly #context: Context;
  readonly #onChange: () => void;
  readonly #lookups: Lookups;
  /** Apart, so that a slow machine holds up no worktree of this one. */
  readonly #accounts: { readonly here: Accounts; readonly away: Accounts };
  readonly #lookout: Lookout;
  readonly #follower: Follower;
  readonly #activity = new Map<string, string>();
  readonly #dossiers = new Map<string, Dossier>();
  readonly #subscriptions: { close(): void }[] = [];
  #terminals: CoreView["terminals"] | undefined;
  #last: Read | undefined;
  #usage = { value: UNKNOWN_USAGE, mark: "unread", atMs: Number.NEGATIVE_INFINITY };
  #lookedAtMs = 0;
  #stale = true;
  #coreTrouble: string | undefined;
  #ledgerTrouble: string | undefined;

  constructor(context: Context, onChange: () => void) {
    this.#context = context;
    this.#onChange = onChange;
    this.#lookups = new Lookups(context, () => this.#changed(), onChange);
    const accounts = (): Accounts => new Accounts(context, () => this.#changed());
    this.#accounts = { here: accounts(), away: accounts() };
    this.#lookout = new Lookout(context);
    this.#follower = new Follower(context);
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
        onDocument: (name) => name === LAYOUT_DOCUMENT && this.#lookups.refreshLayout(),
      });
      this.#subscriptions.push(watch);
    });
  }

  /** Reads the ledger only if something may have changed. */
  scene(filter = ""): Scene {
    const { runtime } = this.#context;
    const { status, rows, unlisted, atMs } = this.#current(filter);
    if (status.workers.some(({ machine, state }) => machine && state !== "closed")) this.#lookups.checkLines();
    return {
      status,
      rows,
      unlisted,
      usage: this.#usage.value,
      home: runtime.home,
      elapsedMs: monotonicMs() - atMs,
      activity: this.#activity,
      trouble: this.#ledgerTrouble ?? this.#coreTrouble,
    };
  }

  /** `isExpanded` adds the diff, and follows a working agent's screen more closely. */
  dossier(row: Row, isExpanded: boolean): Dossier {
    const { worker } = row;
    const dossier = this.#dossiers.get(row.id) ?? this.#readDossier(row);
    this.#dossiers.set(row.id, dossier);
    const screen = worker && this.#lookups.screenOf(worker, this.#terminals?.get(worker.terminal ?? ""), isExpanded);
    return {
      ...dossier,
      screen: screen ?? dossier.screen,
      diff: isExpanded && worker?.worktree ? this.#lookups.diffOf(worker, row.task) : undefined,
    };
  }

  async close(): Promise<void> {
    for (const subscription of this.#subscriptions) subscription.close();
    this.#lookups.close();
    for (const accounts of Object.values(this.#accounts)) accounts.close();
    await this.#follower.stop();
    await this.#lookout.settle();
  }

  #onCoreView(view: CoreView | undefined, trouble: string | undefined): void {
    if (view && this.#terminals === undefined) this.#lookups.refreshLayout();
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

  #current(filter: string): Read {
    const last = this.#last;
    try {
      if (last === undefined || this.#stale || last.filter !== filter || this.#isDue(last)) return this.#read(filter);
      return last;
    } catch (error) {
      if (last === undefined) throw error;
      this.#noteLedgerTrouble(error);
      return last;
    }
  }

  #noteLedgerTrouble(error: unknown): void {
    this.#ledgerTrouble = `This view is out of date. ${toIntercomError(error).message}`;
  }

  #isDue({ status, rows, atMs, ledgerVersion }: Read): boolean {
    const now = monotonicMs();
    if (now - this.#lookedAtMs < REFRESH_MS) return false;
    this.#lookedAtMs = now;
    this.#refreshTotals(status);
    return (
      now - atMs >= STILL_REFRESH_MS ||
      this.#context.ledger.database.version() !== ledgerVersion ||
      rows.some(({ phase }) => ["working", "starting", "checking", "reviewing", "asking"].includes(phase)) ||
      status.attention.some(({ needsPerson, ageMs }) => !needsPerson && ageMs + now - atMs >= AGENT_GRACE_MS)
    );
  }

  #read(filter: string): Read {
    const { ledger, runtime } = this.#context;
    const { layout } = this.#lookups;
    this.#follower.offer();
    const ledgerVersion = ledger.database.version();
    const read = readTeam(this.#context, { ...layout, terminals: this.#terminals }, filter);
    const status = { ...read.status, workers: read.status.workers.map((worker) => this.#withAccount(worker)) };
    const key = nameKey(filter);
    const rows = rowsOf(status, read.tasks).filter(
      ({ name, phase }) => nameKey(name).includes(key) || phase.includes(key),
    );
    if (this.#terminals) this.#lookout.saw(status.attention, layout.withoutPane ? [] : ["no_tab"]);
    this.#refreshTotals(status);
    this.#clearActivityOfEndedTurns(this.#last?.status.workers ?? [], status.workers);
    this.#dossiers.clear();
    this.#stale = false;
    this.#ledgerTrouble = undefined;
    this.#lookedAtMs = monotonicMs();
    const { unlisted } = read;
    this.#last = { status, rows, unlisted, filter, atMs: this.#lookedAtMs, atWallMs: runtime.now(), ledgerVersion };
    return this.#last;
  }

  /** These two take too long to do at every change. The team's total covers every worker that it has ever had. */
  #refreshTotals({ workers }: TeamStatus): void {
    for (const accounts of Object.values(this.#accounts)) {
      const own = workers.filter((worker) => this.#accountsOf(worker) === accounts);
      accounts.refresh(own, this.#activity);
    }
    const mark = workers
      .map(({ id, usage }) => `${id} ${tokensOf(usage)} ${usage.costUsd}`)
      .sort()
      .join();
    if (mark === this.#usage.mark || monotonicMs() - this.#usage.atMs < REFRESH_MS / 2) return;
    this.#usage = { value: readTeamUsage(this.#context), mark, atMs: monotonicMs() };
  }

  #accountsOf({ machine }: WorkerStatus): Accounts {
    return machine ? this.#accounts.away : this.#accounts.here;
  }

  #withAccount(worker: WorkerStatus): WorkerStatus {
    const git = this.#accountsOf(worker).of(worker.id);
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

  #readDossier(row: Row): Dossier {
    const { ledger, team, link, runtime } = this.#context;
    const { task, report, handoff } = row.worker ?? {};
    const brief = { task, report: report?.summary, handoff: handoff?.summary };
    if (this.#ledgerTrouble) return brief;
    // All ages in a scene are measured at the time when the ledger was last read.
    const readAtMs = this.#last?.atWallMs ?? runtime.now();
    try {
      return readDossier({ ledger, team, link, runtime: { ...runtime, now: () => readAtMs } }, row);
    } catch (error) {
      this.#noteLedgerTrouble(error);
      this.#onChange();
      return brief;
    }
  }
}
