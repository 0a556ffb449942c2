import type { Runtime } from "../base/runtime.ts";
import type { Endpoint } from "./endpoint.ts";
import { assertOffers, type CoreIdentity, DEFAULT_DEADLINE_MS, openVerified, queryApart } from "./handshake.ts";
import {
  type Method,
  MUTATIONS,
  type Mutations,
  type ParamsOf,
  QUERIES,
  type Queries,
  type ResultOf,
} from "./methods.ts";

export { refusalKind } from "./failures.ts";

export interface ConnectOptions {
  /** For each call. Calls that take core some time, such as starting a program, get that time in addition. */
  readonly deadlineMs?: number | undefined;
  /** Ends queries and stops later calls. A mutation that is already written is still awaited. */
  readonly signal?: AbortSignal | undefined;
  /** Inside one of core's terminals, wait a few seconds for a core that is being updated or restarted. */
  readonly awaitsRestart?: boolean | undefined;
}

export type Queryable = Pick<CoreConnection, "query">;

/** One verified connection. It never reconnects: once it has broken, no later call is sent. */
export interface CoreConnection {
  readonly core: CoreIdentity;
  query<Name extends keyof Queries>(method: Name, params: ParamsOf<Queries[Name]>): Promise<ResultOf<Queries[Name]>>;
  /**
   * Sends a change at most once. `outcome_unknown` means that it may have happened. After any other error it has not:
   * core refused it (`core_refused` or `conflict`, see `refusalKind`), or it was never sent.
   */
  mutate<Name extends keyof Mutations>(
    method: Name,
    params: ParamsOf<Mutations[Name]>,
  ): Promise<ResultOf<Mutations[Name]>>;
  close(): void;
}

export async function connectCore(
  runtime: Runtime,
  endpoint: Endpoint,
  { deadlineMs = DEFAULT_DEADLINE_MS, signal, awaitsRestart }: ConnectOptions = {},
): Promise<CoreConnection> {
  const { channel, core } = await openVerified(runtime, endpoint, { deadlineMs, signal, awaitsRestart });

  function callsTo<Table extends Record<string, Method<never, unknown>>>(table: Table, mutates: boolean) {
    return async <Name extends keyof Table & string>(
      method: Name,
      params: ParamsOf<Table[Name]> & object,
    ): Promise<ResultOf<Table[Name]>> => {
      assertOffers(core, [method]);
      // TypeScript can't tie a table's entry to the types that are looked up by the same name.
      const { result, extraMs, endsConnection } = table[method] as Method<object, ResultOf<Table[Name]>>;
      const call = { method, params, result, mutates, deadlineMs: deadlineMs + (extraMs?.(params) ?? 0) };
      return endsConnection ? queryApart(runtime, endpoint, core, call, { deadlineMs, signal }) : channel.call(call);
    };
  }

  return {
    core,
    query: callsTo(QUERIES, false),
    mutate: callsTo(MUTATIONS, true),
    close: () => channel.close(),
  };
}
