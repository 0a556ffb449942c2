import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { connectCore } from "../core-client/connection.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { checkReceipts, checkSilence, findHookedInbox, isDueSoon, RECEIPT_REREAD_MS } from "../delivery/hooked.ts";
import { isWorkerInbox } from "../delivery/inbox.ts";
import { markToolsReady } from "../delivery/tools-ready.ts";
import { Waker } from "../delivery/waker.ts";
import { MailWatcher } from "../delivery/watcher.ts";
import type { AgentHost } from "../hosts/host.ts";
import { AGENT_HOSTS, type Agent } from "../hosts/registry.ts";
import type { Lock } from "../ledger/locks.ts";
import { notifyCoordinator } from "../mail/post.ts";
import type { Role } from "../operations/tool.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { callerTerminal } from "../team/caller.ts";
import type { Client } from "../team/client.ts";
import { nameOfParty } from "../team/names.ts";
import type { ServedAgent } from "./served-agent.ts";
import { SteeredSession } from "./steered-session.ts";

/** What the server does for its agent besides serving tools. It is the only lasting process that Intercom has there. */
export class McpAgentSession {
  readonly #client: Client;
  readonly #agent: ProcessIdentity;
  /** Set only for an agent whose host needs the server's support. */
  readonly #host: AgentHost<Agent> | undefined;
  readonly #waker: Waker | undefined;
  /** Set only for an agent that the server steers. */
  readonly #steered: SteeredSession | undefined;
  readonly #watcher: MailWatcher;
  readonly #role: Role;
  #toolsReady: Promise<Lock | undefined> | undefined;
  #inOwnTerminal: boolean;
  #watching: Promise<void> | undefined;
  #waking: Promise<void> | undefined;
  #nextLook: NodeJS.Timeout | undefined;

  constructor(client: Client, served: ServedAgent, role: Role, onFault: (error: IntercomError) => void) {
    const { agent, name } = served;
    this.#client = client;
    this.#agent = agent;
    this.#role = role;
    this.#host = AGENT_HOSTS.find(({ name: known, server }) =>
      name === undefined ? server?.recognises(client.runtime, agent) : server && known === name,
    );
    this.#waker = this.#host?.server && new Waker(this.#host.server);
    this.#steered = SteeredSession.of(client, served, onFault);
    // A worker is proven by its ancestry, at every call.
    this.#inOwnTerminal = role === "worker";
    const onLook = (): void => {
      this.#steered?.lookSoon();
      this.#waking ??= this.#wakeIfDue()
        .catch((error: unknown) => onFault(toIntercomError(error)))
        .finally(() => {
          this.#waking = undefined;
        });
    };
    this.#watcher = new MailWatcher(client, agent, { onLook, onFault });
  }

  /** Throws if the agent may not act for its terminal. Otherwise its mail is watched from now on. */
  async admit(): Promise<void> {
    const { runtime } = this.#client;
    this.#steered?.assertAdmitted();
    if (!this.#inOwnTerminal) {
      await this.#host?.server?.assertOwnTerminal(runtime, this.#agent, () => this.#namedTerminal());
    }
    this.#inOwnTerminal = true;
    // A one-shot agent in the coordinator's terminal must not become the coordinator just by starting.
    const isOneShot = this.#client.options.agent?.isOneShot;
    if (runtime.env.HC_TERMINAL_ID && !isOneShot) this.#watching ??= this.#watcher.start();
    await this.#watching;
  }

  /** Lets the first mail go, now that the agent has its tools. */
  afterListing(): void {
    this.#steered?.start();
    if (this.#role !== "worker") return;
    // If the ledger can't be used, every call says so, and the mail goes after its own time limit.
    this.#toolsReady ??= markToolsReady(this.#client, this.#agent).catch(() => undefined);
  }

  /** Returns what to add to the call's result. */
  afterCall(): string {
    // The call may have made the team.
    this.#watcher.lookSoon();
    const obstacle = this.#steered?.takeWarning();
    if (obstacle) return `\n[${obstacle}]`;
    const warning = this.#host?.server?.noHooksWarning;
    const inbox = warning && this.#watcher.inbox;
    // Every prompt runs a hook that records the conversation, so a tool call without that record shows that none ran.
    if (!inbox || inbox.ledger.conversations.heldBy(this.#agent)) return "";
    if (isWorkerInbox(inbox)) {
      const { ledger, party } = inbox;
      const text = `${nameOfParty(ledger, party)} can't be closed with a handoff yet. ${warning}`;
      notifyCoordinator(inbox, {
        about: party,
        reason: "no_hooks",
        key: `no hooks ${party} ${this.#agent.start}`,
        text,
      });
    }
    return `\n[${warning}]`;
  }

  async stop(): Promise<void> {
    await this.#steered?.stop();
    await this.#watcher.stop();
    await this.#waking;
    clearTimeout(this.#nextLook);
    this.#waker?.close();
    (await this.#toolsReady)?.release();
  }

  async #wakeIfDue(): Promise<void> {
    const inbox = this.#host && (await findHookedInbox(this.#client, this.#host, this.#agent));
    if (inbox === undefined) return;
    const arriving = isDueSoon(inbox, checkReceipts(inbox));
    checkSilence(inbox);
    await this.#waker?.wakeIfDue(inbox);
    clearTimeout(this.#nextLook);
    if (arriving) this.#nextLook = setTimeout(() => this.#watcher.lookSoon(), RECEIPT_REREAD_MS);
  }

  async #namedTerminal(): Promise<Terminal | undefined> {
    const core = await connectCore(this.#client.runtime, this.#client.endpoint);
    return callerTerminal(this.#client, core).finally(() => core.close());
  }
}
