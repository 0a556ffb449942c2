// The adapter of an agent that `intercom mcp` steers. It keeps the ledger and core up to date with what the agent's
// host tells it, and hands the agent its mail.
import { monotonicMs } from "../base/clock.ts";
import { type IntercomError, toIntercomError } from "../base/errors.ts";
import type { StatusReport } from "../core-client/status-report.ts";
import type { AgentControl, ControlEvent, ControlSupport, Location } from "../hosts/control.ts";
import type { TurnEnd } from "../hosts/conversation.ts";
import type { AgentHost } from "../hosts/host.ts";
import type { Agent } from "../hosts/registry.ts";
import type { Client } from "../team/client.ts";
import { announce, interruptTopic } from "../team/scope.ts";
import { addAccounts } from "../worker/report-accounts.ts";
import { admitPrompt, admitRun, markRunEnded, noteContextWindow, showActivity } from "./activity.ts";
import { holdConversation, noteSteering } from "./binding.ts";
import { OpenDialogs } from "./dialogs.ts";
import { checkReceipts, findHookedInbox, type HookedInbox, isDueSoon } from "./hooked.ts";
import { claimBatch, isWorkerInbox } from "./inbox.ts";
import { breakSilence } from "./silence.ts";
import { StatusReporter } from "./status-reporter.ts";

/** Mail that came just as a run ended starts the next one a moment later. Only after this is the agent at rest. */
const AT_REST_MS = 2000;
const STATE_AFTER = { completed: "done", interrupted: "idle", failed: "error" } as const;

export interface SteeredAgent {
  readonly host: AgentHost<Agent>;
  readonly support: ControlSupport;
  readonly location: Location;
}

export interface SteeringEvents {
  /** Something has happened that `look` should act on. */
  onChange(): void;
  onFault(error: IntercomError): void;
}

export class Steering {
  readonly #client: Client;
  readonly #agent: SteeredAgent;
  readonly #events: SteeringEvents;
  readonly #status: StatusReporter;
  readonly #dialogs: OpenDialogs;
  #control: AgentControl | undefined;
  #conversation: string | undefined;
  /** Set if the agent is a worker. */
  #worker: HookedInbox | undefined;
  #interrupts: { close(): void } | undefined;
  #isRunning = false;
  /** When the ledger says that this conversation's run began. A hook can note that too, a moment later. */
  #runSinceMs: number | undefined;
  #lastEnd: TurnEnd | undefined;
  #lastChangeMs = monotonicMs();

  constructor(client: Client, agent: SteeredAgent, events: SteeringEvents) {
    this.#client = client;
    this.#agent = agent;
    this.#events = events;
    this.#status = new StatusReporter(client.runtime, agent.location.agent);
    this.#dialogs = new OpenDialogs((id, answer) => this.#control?.answer(id, answer), events.onFault);
  }

  /** Connects if need be, settles the mail on its way, and hands over more. True asks for another look soon. */
  async look(): Promise<boolean> {
    const { host, support, location } = this.#agent;
    this.#control ??= await this.#connect();
    const inbox = await findHookedInbox(this.#client, host, location.agent);
    await this.#noteWorker(inbox);
    this.#report();
    if (inbox === undefined || !this.#isCurrent()) return false;
    if (isWorkerInbox(inbox)) noteSteering(inbox);
    if (this.#isRunning) this.#runSinceMs = inbox.ledger.workers.find(inbox.party)?.activityMs ?? undefined;

    const isAtRest = !this.#isRunning && monotonicMs() - this.#lastChangeMs > AT_REST_MS;
    const arriving = checkReceipts(inbox, isAtRest);
    // The conversation may have shown the run's mail only after the run's end.
    if (isAtRest && this.#lastEnd) breakSilence(inbox, inbox.party, this.#lastEnd);
    if (!isWorkerInbox(inbox)) await addAccounts(inbox);
    const batch = this.#control?.canTakeMail() && !this.#dialogs.first && claimBatch(inbox, support.mailBytes);
    if (!batch) return isDueSoon(inbox, arriving);
    this.#lastChangeMs = monotonicMs();
    if (!this.#isRunning) this.#lastEnd = undefined;
    this.#control?.deliver(batch.text);
    announce(inbox, inbox.party);
    return true;
  }

  async close(): Promise<void> {
    this.#control?.close();
    this.#control = undefined;
    this.#interrupts?.close();
    await this.#dialogs.closeAll();
  }

  async #connect(): Promise<AgentControl> {
    const { host, support, location } = this.#agent;
    // A worker's first events must already find it bound.
    await this.#noteWorker(await findHookedInbox(this.#client, host, location.agent));
    const wasRunning = this.#isRunning;
    this.#isRunning = false;
    return support.connect({
      wasRunning,
      runtime: this.#client.runtime,
      location,
      hear: (event) => this.#hear(event),
      onLost: () => {
        this.#control = undefined;
        void this.#dialogs.closeAll();
      },
    });
  }

  async #noteWorker(inbox: HookedInbox | undefined): Promise<void> {
    this.#worker = inbox && isWorkerInbox(inbox) ? inbox : undefined;
    if (this.#worker === undefined || this.#interrupts) return;
    const { link, team, party } = this.#worker;
    this.#interrupts = await link.listen([interruptTopic(team, party)], ({ type }) => {
      if (type === "interrupt") this.#control?.interrupt();
    });
  }

  /** An agent can have a server for each of its conversations. The one that a person turned to last steers. */
  #isCurrent(): boolean {
    return this.#client.ledger.conversations.heldBy(this.#agent.location.agent)?.id === this.#conversation;
  }

  #hear(event: ControlEvent): boolean {
    try {
      const admitted = this.#record(event, this.#isCurrent() ? this.#worker : undefined);
      this.#report();
      return admitted;
    } catch (error) {
      // A ledger that can't be written must not stop the agent.
      this.#events.onFault(toIntercomError(error));
      return true;
    }
  }

  #record(event: ControlEvent, worker: HookedInbox | undefined): boolean {
    switch (event.kind) {
      case "prompt":
        return this.#worker === undefined || admitPrompt(this.#worker, this.#worker.party, event.typed, event.key);
      case "activity":
        if (worker) showActivity(worker, worker.party, event.text);
        return true;
      case "context_window":
        if (worker) noteContextWindow(worker, worker.party, event.tokens);
        return true;
      case "conversation":
        this.#conversation = event.conversation.id;
        holdConversation(
          this.#client,
          this.#agent.location.agent,
          event.conversation.id,
          event.conversation.transcript,
        );
        break;
      case "run":
        this.#onRun(worker);
        break;
      case "end":
        this.#onEnd(event.end, worker ?? this.#workerInOwnRun());
        break;
      case "dialog":
        this.#dialogs.open(event.dialog, this.#worker);
        break;
      case "dialog_closed":
        this.#dialogs.close(event.id);
        break;
    }
    this.#events.onChange();
    return true;
  }

  #onRun(worker: HookedInbox | undefined): void {
    this.#isRunning = true;
    this.#lastEnd = undefined;
    if (worker && !admitRun(worker, worker.party)) this.#control?.interrupt();
  }

  /** A run goes on after a person has turned to another conversation. Its end counts, unless that one has run since. */
  #workerInOwnRun(): HookedInbox | undefined {
    const record = this.#worker && this.#client.ledger.workers.find(this.#worker.party);
    return record?.activity === "working" && record.activityMs === this.#runSinceMs ? this.#worker : undefined;
  }

  #onEnd(end: TurnEnd, worker: HookedInbox | undefined): void {
    this.#isRunning = false;
    this.#lastEnd = end;
    this.#lastChangeMs = monotonicMs();
    void this.#dialogs.closeAll();
    if (worker === undefined) return;
    checkReceipts(worker);
    markRunEnded(worker, worker.party, end.lastWords, end.outcome);
  }

  #report(): void {
    if (this.#isCurrent()) this.#status.report({ ...this.#state(), app: this.#agent.host.name });
    else this.#status.forget();
  }

  #state(): StatusReport {
    const dialog = this.#dialogs.first;
    if (dialog) return { state: "blocked", kind: dialog.permission ? "permission" : "question", msg: dialog.text };
    if (this.#isRunning) return { state: "working" };
    if (this.#lastEnd === undefined) return { state: "idle" };
    const { outcome, lastWords } = this.#lastEnd;
    return { state: STATE_AFTER[outcome], msg: outcome === "failed" ? lastWords : undefined };
  }
}
