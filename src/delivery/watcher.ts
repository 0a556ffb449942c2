import { Lookout } from "../attention/lookout.ts";
import { hasCode, type IntercomError, toIntercomError } from "../base/errors.ts";
import { Wakeup } from "../base/wait.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { Follower } from "../remote/follower.ts";
import { Driver } from "../tasks/driver.ts";
import type { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { bindCoordinatorAgent, claimCoordinator, isCoordinatorAgent } from "../team/coordinator.ts";
import { partyTopic } from "../team/scope.ts";
import { noticeNews } from "../worker/news.ts";
import { addAccounts } from "../worker/report-accounts.ts";
import type { AgentInbox } from "./inbox.ts";

export interface MailWatcherEvents {
  /** Mail may be waiting. It is called at each signal, and on a slow timer. */
  onLook(): void;
  /** The watcher goes on, and tries again. */
  onFault(error: IntercomError): void;
}

/**
 * Runs for as long as its agent does. It finds the agent's team, also one that is started later, and says when mail may
 * be waiting. For a coordinator it also records the agent as the team's, turns core's events into mail,
 * drives the board, moves the mail of other machines, and looks out for what needs a person.
 */
export class MailWatcher {
  readonly #client: Client;
  readonly #agent: ProcessIdentity;
  readonly #events: MailWatcherEvents;
  readonly #wakeup = new Wakeup();
  readonly #stop = new AbortController();
  #context: Context | undefined;
  #teamsKnown = 0;
  #signals: { close(): void } | undefined;
  #coreEvents: { close(): void } | undefined;
  #driver: Driver | undefined;
  #lookout: Lookout | undefined;
  #follower: Follower | undefined;
  #running: Promise<void> | undefined;

  constructor(client: Client, agent: ProcessIdentity, events: MailWatcherEvents) {
    this.#client = client;
    this.#agent = agent;
    this.#events = events;
  }

  /** Undefined while the agent is neither a worker nor the team's coordinator. */
  get inbox(): AgentInbox | undefined {
    const context = this.#context;
    const party = context && (context.caller.workerId ?? (isCoordinatorAgent(context) ? COORDINATOR : undefined));
    if (!context || !party) return undefined;
    const { runtime, ledger, link, team } = context;
    return { runtime, ledger, link, team, party, process: this.#agent };
  }

  /** Resolves after the first look. */
  start(): Promise<void> {
    const first = this.#look();
    this.#running = first.then(() => this.#keepLooking());
    return first;
  }

  lookSoon(): void {
    this.#wakeup.notify();
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    this.#wakeup.notify();
    await this.#running;
    await this.#stopDriving();
    this.#signals?.close();
    this.#coreEvents?.close();
  }

  async #keepLooking(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      await this.#wakeup.wait(REREAD_MS);
      if (!this.#stop.signal.aborted) await this.#look();
    }
  }

  async #look(): Promise<void> {
    await this.#reportingFaults(async () => {
      const context = await this.#findTeam();
      if (context.caller.workerId === null) await this.#coordinate(context);
    });
    await this.#reportingFaults(() => this.#events.onLook());
  }

  async #reportingFaults(work: () => void | Promise<void>): Promise<void> {
    try {
      if (!this.#stop.signal.aborted) await work();
    } catch (error) {
      if (!hasCode(error, "cancelled")) this.#events.onFault(toIntercomError(error));
    }
  }

  /** Core is asked again only when a team has been added, as the new one may be this folder's. */
  async #findTeam(): Promise<Context> {
    const { ledger, link } = this.#client;
    ledger.database.assertInPlace();
    if (this.#context?.caller.workerId) return this.#context;
    const teams = ledger.teams.many("1").length;
    if (this.#context && teams === this.#teamsKnown) return this.#context;

    const context = await Context.open(this.#client, { signal: this.#stop.signal });
    try {
      if (this.#context === undefined && this.#ledItBefore(context)) await claimCoordinator(context);
    } finally {
      context.disconnect();
    }
    if (context.team.id !== this.#context?.team.id) await this.#stopDriving();
    this.#signals?.close();
    const topic = partyTopic(context.team, context.caller.workerId ?? COORDINATOR);
    this.#signals = await link.listen([topic], this.#wakeup.notify);
    this.#teamsKnown = teams;
    this.#context = context;
    return context;
  }

  /** If the coordinator's conversation is reopened in another terminal, it leads again without having to call a tool. */
  #ledItBefore({ ledger, team, caller }: Context): boolean {
    const { conversation } = this.#client;
    return caller.workerId === null && conversation !== null && ledger.teams.find(team.id)?.session === conversation;
  }

  async #coordinate(context: Context): Promise<void> {
    bindCoordinatorAgent(context);
    if (isCoordinatorAgent(context)) {
      this.#coreEvents ??= this.#client.watch.listen(this.#wakeup.notify);
      this.#driver ??= new Driver(context, (error) => this.#events.onFault(error));
      this.#driver.offer();
      this.#follower ??= new Follower(context);
      this.#follower.offer();
      this.#lookout ??= new Lookout(context);
      this.#lookout.look();
      // A report is due its account even if core's news can't be read.
      return noticeNews(context).finally(() => addAccounts(context));
    }
    this.#coreEvents?.close();
    this.#coreEvents = undefined;
    await this.#stopDriving();
  }

  async #stopDriving(): Promise<void> {
    await this.#driver?.stop();
    await this.#follower?.stop();
    await this.#lookout?.settle();
    this.#driver = this.#lookout = this.#follower = undefined;
  }
}
