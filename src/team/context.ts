import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { type Config, loadConfig } from "../config/config.ts";
import { type CoreConnection, connectCore } from "../core-client/connection.ts";
import type { Mutations } from "../core-client/methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { COORDINATOR, type Party, USER } from "../ledger/messages.ts";
import { sameTerminal, type TeamKey } from "../ledger/teams.ts";
import type { Link } from "../link/link.ts";
import { resolveCaller } from "./caller.ts";
import { recordMutation, reportingChanges } from "./changes.ts";
import type { Caller, Client, ResolvedCaller } from "./client.ts";
import { resolveEvenIfCoreIsDown } from "./offline.ts";
import type { TeamScope } from "./scope.ts";

export interface ContextOptions {
  readonly signal?: AbortSignal | undefined;
  /** For a caller that can't let `signal` interrupt the work. It ends only a worktree's checkout and set-up. */
  readonly longStepSignal?: AbortSignal | undefined;
  /** Reuse the team and caller that the client last resolved. For work that needs nothing else from core. */
  readonly reuseCaller?: boolean | undefined;
  /**
   * Wait a few seconds for a core that is being updated. With `reuseCaller` this is only done to learn who is calling,
   * so that work which can do without core is not held up.
   */
  readonly awaitsRestart?: boolean | undefined;
  /** The work only reads the ledger, so it goes on at once if core is down. */
  readonly readsLedgerOnly?: boolean | undefined;
  /** The result goes to its reader only after the operation, so mail in it isn't delivered until then. */
  readonly deferredOutput?: boolean | undefined;
}

/** One operation: its team, its caller and its one connection to core. */
export class Context implements TeamScope {
  readonly client: Client;
  readonly runtime: Runtime;
  readonly team: TeamKey;
  readonly caller: Caller;
  readonly signal: AbortSignal | undefined;
  readonly longStepSignal: AbortSignal | undefined;
  /** Callbacks for when the result has been written out, or could not be. Undefined without `deferredOutput`. */
  readonly afterOutput: ((written: boolean) => void)[] | undefined;
  /** Is called at each look of a wait that this operation makes. */
  onLook: (() => void) | undefined;
  readonly #awaitsRestart: boolean;
  #config: Config | undefined;
  #connection: Promise<CoreConnection> | undefined;

  /** The caller must `disconnect` when it has finished. */
  static async open(client: Client, options: ContextOptions = {}): Promise<Context> {
    if (options.reuseCaller && client.resolved) return new Context(client, client.resolved, options);
    if (options.readsLedgerOnly)
      return new Context(client, await resolveEvenIfCoreIsDown(client, options.signal), options);
    let connection: Promise<CoreConnection> | undefined;
    const connect = (): Promise<CoreConnection> => {
      connection = connectCore(client.runtime, client.endpoint, {
        signal: options.signal,
        awaitsRestart: options.awaitsRestart,
      });
      return connection;
    };
    try {
      const resolved = await resolveCaller(client, connect, options.signal);
      // Until its team exists, a call from this folder may yet turn out to belong to another.
      client.resolved = client.ledger.teams.exists(resolved.team.id) ? resolved : undefined;
      const context = new Context(client, resolved, options);
      context.#connection = connection;
      return context;
    } catch (error) {
      closeWhenOpen(connection);
      throw error;
    }
  }

  private constructor(client: Client, { team, caller }: ResolvedCaller, options: ContextOptions) {
    this.client = client;
    this.runtime = client.runtime;
    this.team = team;
    this.caller = caller;
    this.signal = options.signal;
    this.longStepSignal = options.longStepSignal ?? options.signal;
    this.#awaitsRestart = !!options.awaitsRestart && !options.reuseCaller;
    this.afterOutput = options.deferredOutput ? [] : undefined;
  }

  get ledger(): Ledger {
    return this.client.ledger;
  }

  get link(): Link {
    return this.client.link;
  }

  get config(): Config {
    this.#config ??= loadConfig(this.runtime, this.team.root);
    return this.#config;
  }

  /** Who the caller is at this moment: the coordinator can change during an operation. */
  get party(): Party {
    if (this.caller.workerId !== null) return this.caller.workerId;
    if (this.caller.atHome) return this.caller.atHome;
    return sameTerminal(this.ledger.teams.coordinatorOf(this.team.id), this.caller.terminal) ? COORDINATOR : USER;
  }

  /** The operation's verified connection. Each mutation that core confirms on it goes into the journal. */
  async core(): Promise<CoreConnection> {
    this.#connection ??= connectCore(this.runtime, this.client.endpoint, {
      signal: this.signal,
      awaitsRestart: this.#awaitsRestart,
    });
    const connection = await this.#connection;
    if (connection.core.id !== this.team.coreId) throw otherCore(this.team, connection.core.id);
    return aroundMutations(connection, async (send, method, params) => {
      const result = await send();
      recordMutation(method, params, result);
      return result;
    });
  }

  /** Ends the connection, before a long wait or for good. The next `core()` verifies a new one. */
  disconnect(): void {
    closeWhenOpen(this.#connection);
    this.#connection = undefined;
  }

  /** For work that outlasts a command's usual span: the same caller, with its own signal and the configuration as it is now. */
  afresh(signal: AbortSignal | undefined): Context {
    return new Context(this.client, this, { signal, awaitsRestart: true });
  }

  /** Runs the work for one of several targets, with its own connection and its own record of changes. */
  async fork<T>(work: (context: Context) => Promise<T>): Promise<T> {
    const { signal, longStepSignal } = this;
    const fork = new Context(this.client, this, { signal, longStepSignal, awaitsRestart: this.#awaitsRestart });
    fork.#config = this.#config;
    try {
      return await reportingChanges(
        () => work(fork),
        () => ({ ledger: this.ledger }),
      );
    } finally {
      fork.disconnect();
    }
  }
}

/** The same connection, with each mutation passed through `around`. */
export function aroundMutations(
  connection: CoreConnection,
  around: <T>(send: () => Promise<T>, method: keyof Mutations, params: object) => Promise<T>,
): CoreConnection {
  return {
    core: connection.core,
    query: (method, params) => connection.query(method, params),
    mutate: (method, params) => around(() => connection.mutate(method, params), method, params),
    close: () => connection.close(),
  };
}

function closeWhenOpen(connection: Promise<CoreConnection> | undefined): void {
  // A failure to connect was already reported to whoever awaited the connection.
  connection?.then(
    (open) => open.close(),
    () => undefined,
  );
}

function otherCore(team: TeamKey, coreId: string): IntercomError {
  const message = `The team at ${team.root} belongs to core ${team.coreId}, but the endpoint is now core ${coreId}.`;
  return new IntercomError("core_unreachable", message, {
    hint: hint`Name the right core with --socket. If that core was wiped, ${step("recover")} lists its records.`,
  });
}
