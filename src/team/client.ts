import type { Runtime } from "../base/runtime.ts";
import { type Endpoint, resolveEndpoint } from "../core-client/endpoint.ts";
import { AGENT_HOSTS } from "../hosts/registry.ts";
import { Ledger } from "../ledger/ledger.ts";
import type { Party } from "../ledger/messages.ts";
import { stateDirOf } from "../ledger/place.ts";
import { preloadSqlite } from "../ledger/sqlite.ts";
import type { TeamKey, TerminalRef } from "../ledger/teams.ts";
import { Link } from "../link/link.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import { SharedWatch } from "./shared-watch.ts";

export interface Caller {
  /** Set when the caller is proven to be one of this team's workers. */
  readonly workerId: string | null;
  /** Null outside a live terminal of this core. */
  readonly terminal: TerminalRef | null;
  /** Set for a call from the team's home, on another machine: who has made it there. */
  readonly atHome?: Party;
}

/** Which team a call is for, and who makes it. It doesn't say whether that is the coordinator, as that can change. */
export interface ResolvedCaller {
  readonly team: TeamKey;
  readonly caller: Caller;
}

/** The agent whose adapter is calling. */
export interface AgentCaller {
  readonly process: ProcessIdentity;
  /** Its conversation id, which can change while it runs. */
  readonly conversation: () => string | undefined;
  /** It ends with its first turn, and its adapter neither delivers mail nor drives the board. */
  readonly isOneShot?: boolean;
}

export interface ClientOptions {
  readonly root?: string | undefined;
  readonly socket?: string | undefined;
  /** The coordinator agent's conversation id. */
  readonly session?: string | undefined;
  readonly agent?: AgentCaller | undefined;
  /** Tells a person who is watching why a long operation has not ended yet. */
  readonly onProgress?: ((text: string) => void) | undefined;
}

/** What one process keeps between operations. Each part opens at its first use. */
export class Client {
  readonly runtime: Runtime;
  readonly options: ClientOptions;
  /** The team and caller as last proven, so that mail needs no call to core. */
  resolved: ResolvedCaller | undefined;
  #endpoint: Endpoint | undefined;
  #ledger: Ledger | undefined;
  #link: Link | undefined;
  #watch: SharedWatch | undefined;

  constructor(runtime: Runtime, options: ClientOptions = {}) {
    this.runtime = runtime;
    this.options = options;
    preloadSqlite();
  }

  get endpoint(): Endpoint {
    this.#endpoint ??= resolveEndpoint(this.runtime, this.options.socket);
    return this.#endpoint;
  }

  get ledger(): Ledger {
    this.#ledger ??= new Ledger(stateDirOf(this.runtime), this.runtime);
    return this.#ledger;
  }

  get link(): Link {
    this.#link ??= new Link(this.runtime, this.ledger.stateDir, this.ledger.listeners);
    return this.#link;
  }

  get watch(): SharedWatch {
    this.#watch ??= new SharedWatch(this.runtime, this.endpoint);
    return this.#watch;
  }

  /** The calling agent's conversation id: `--session`, else its host's. It never selects a core. */
  get conversation(): string | null {
    const { env } = this.runtime;
    const fromHost = AGENT_HOSTS.map(({ variables }) => env[variables.conversation ?? ""]).find(Boolean);
    return this.options.session || this.options.agent?.conversation() || fromHost || null;
  }

  /** Call it once no operation is running. */
  async close(): Promise<void> {
    this.#watch?.close();
    await this.#link?.close();
    this.#ledger?.close();
    this.#watch = this.#link = this.#ledger = undefined;
  }
}
