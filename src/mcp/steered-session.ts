import { rmSync } from "node:fs";
import { IntercomError, toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { Wakeup } from "../base/wait.ts";
import { holdConversation, noteDaemon } from "../delivery/binding.ts";
import { RECEIPT_REREAD_MS } from "../delivery/hooked.ts";
import { type SteeredAgent, Steering } from "../delivery/steering.ts";
import { hostOf } from "../hosts/registry.ts";
import { stateDirOf } from "../ledger/place.ts";
import { isOwnSocket } from "../link/sockets.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import { livenessOf, mayLive } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import type { ServedAgent } from "./served-agent.ts";

/** Steers the server's agent for as long as that lives, and then ends its daemon. */
export class SteeredSession {
  readonly #client: Client;
  readonly #agent: SteeredAgent;
  readonly #onFault: (error: IntercomError) => void;
  readonly #steering: Steering;
  readonly #wakeup = new Wakeup();
  #running: Promise<void> | undefined;
  #isStopped = false;
  #hasWarned = false;

  /** Undefined for an agent that is not steered. */
  static of(
    client: Client,
    location: ServedAgent,
    onFault: (error: IntercomError) => void,
  ): SteeredSession | undefined {
    const host = location.name && hostOf(location.name);
    return host?.control && new SteeredSession(client, { host, support: host.control, location }, onFault);
  }

  private constructor(client: Client, agent: SteeredAgent, onFault: (error: IntercomError) => void) {
    this.#client = client;
    this.#agent = agent;
    this.#onFault = onFault;
    this.#steering = new Steering(client, agent, { onChange: this.#wakeup.notify, onFault });
  }

  assertAdmitted(): void {
    const { refusal } = this.#agent.location;
    if (refusal) throw new IntercomError("not_allowed", refusal, { hint: this.#remedy() });
  }

  /** Says once why the agent can't be woken, if it can't. */
  takeWarning(): string | undefined {
    const { obstacle } = this.#agent.location;
    if (obstacle === undefined || this.#hasWarned) return undefined;
    this.#hasWarned = true;
    return `${obstacle} Call intercom_wait for it. ${this.#remedy()}`;
  }

  start(): void {
    this.#running ??= this.#keepLooking();
  }

  lookSoon(): void {
    this.#wakeup.notify();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#wakeup.notify();
    await this.#steering.close();
    await this.#running;
  }

  async #keepLooking(): Promise<void> {
    const { runtime } = this.#client;
    const { agent, daemon, refusal, obstacle, isOneShot } = this.#agent.location;
    const canSteer = !refusal && !obstacle && !isOneShot;
    const report = (error: unknown): void => this.#onFault(toIntercomError(error));
    if (!refusal) await this.#record().catch(report);
    while (!this.#isStopped && !refusal && (canSteer || daemon) && mayLive(runtime, agent)) {
      const isDueSoon = canSteer && (await this.#steering.look().catch(report));
      await this.#wakeup.wait(isDueSoon ? RECEIPT_REREAD_MS : REREAD_MS);
    }
    await this.#steering.close();
    if (!this.#isStopped) this.#endOwnDaemon();
  }

  /** A close must find the daemon, and a resume or a purge the conversation, even if no connection is ever made. */
  async #record(): Promise<void> {
    const { host, location } = this.#agent;
    const { agent, conversation, daemon } = location;
    const isHeld = this.#client.ledger.conversations.heldBy(agent)?.id === conversation;
    if (conversation && !isHeld) holdConversation(this.#client, agent, conversation, null);
    if (daemon)
      await noteDaemon(
        this.#client,
        { agent: host.name, process: agent, conversation: null, transcript: null },
        daemon,
      );
  }

  /** It would work on with nobody watching. One whose socket lies elsewhere is the user's, and is left alone. */
  #endOwnDaemon(): void {
    const { runtime } = this.#client;
    const { host, location } = this.#agent;
    const { daemon } = location;
    if (!daemon || !isOwnSocket(runtime, stateDirOf(runtime), daemon.socket)) return;
    if (livenessOf(runtime, daemon.process) !== "alive") return;
    process.kill(daemon.process.pid, "SIGTERM");
    // A worker's close needs the files, to find a daemon that this has not ended.
    if (!runtime.env.INTERCOM_TOKEN)
      for (const file of host.daemon?.files(daemon.socket) ?? []) rmSync(file, { force: true });
  }

  #remedy(): string {
    const { name, title } = this.#agent.host;
    return String(hint`Ask the user to start ${title} in the way that ${step("setup", { target: name })} shows.`);
  }
}
