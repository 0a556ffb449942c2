import * as z from "zod/mini";
import type { Runtime } from "../base/runtime.ts";
import { type Call, Channel } from "./channel.ts";
import type { Endpoint } from "./endpoint.ts";
import { protocolFault, quoted, refusalKind, unreachable, unsupported } from "./failures.ts";
import { openSocket, type Transport, type WaitOptions } from "./transport.ts";

export interface CoreIdentity {
  /** It survives a restart, and changes when core's state is wiped. */
  readonly id: string;
  readonly name: string;
  readonly version: string;
  readonly pid: number;
  readonly methods: readonly string[];
}

export interface VerifiedChannel {
  readonly channel: Channel;
  readonly core: CoreIdentity;
}

export const DEFAULT_DEADLINE_MS = 10_000;

const GENERATION = 1;
const BASELINE = [0, 1, 18];

/** Opening and closing need all of these, and must not find one missing halfway. Others are checked when called. */
const NEEDED_METHODS = [
  "terminal.list",
  "terminal.get",
  "terminal.run",
  "terminal.kill",
  "terminal.label",
  "terminal.keep",
  "doc.get",
  "doc.set",
  "events.subscribe",
];

const coreSchema = z.object({ id: z.string().check(z.minLength(1)), name: z.string() });
const helloSchema = z.object({
  generation: z.number(),
  version: z.string(),
  core: coreSchema,
  framed: z.literal(false),
  methods: z.array(z.string()),
});
const statusSchema = z.object({ core: coreSchema, pid: z.number() });

/** Connects and checks core's protocol, version, identity and methods. Nothing else is sent until they have passed. */
export async function openVerified(runtime: Runtime, endpoint: Endpoint, wait: WaitOptions): Promise<VerifiedChannel> {
  const transport = await openTransport(runtime, endpoint, wait);
  const channel = new Channel(transport, wait.signal);
  try {
    return { channel, core: await verify(channel, transport, wait) };
  } catch (error) {
    channel.close();
    const kind = refusalKind(error);
    if (kind !== "unsupported_generation" && kind !== "unknown_method") throw error;
    throw unsupported(`The core at ${endpoint.label} does not speak generation ${GENERATION} of herdr's protocol.`);
  }
}

/**
 * Sends one query on a new connection to a core that has been verified already. The query goes out with the greeting,
 * which saves a round trip, and its answer counts only if the same core gave it.
 */
export async function queryApart<Result>(
  runtime: Runtime,
  endpoint: Endpoint,
  { id }: CoreIdentity,
  query: Call<Result>,
  wait: WaitOptions,
): Promise<Result> {
  const channel = new Channel(await openTransport(runtime, endpoint, wait), wait.signal);
  try {
    const [hello, result] = await Promise.all([greet(channel, wait), channel.call(query)]);
    if (hello.core.id !== id) throw unreachable(`Another herdr-core now answers at ${endpoint.label}.`);
    return result;
  } finally {
    channel.close();
  }
}

export function assertOffers(core: CoreIdentity, methods: readonly string[]): void {
  const missing = methods.filter((method) => !core.methods.includes(method));
  if (missing.length > 0) throw unsupported(`herdr-core ${quoted(core.version)} lacks ${missing.join(", ")}.`);
}

async function openTransport(runtime: Runtime, endpoint: Endpoint, wait: WaitOptions): Promise<Transport> {
  if (endpoint.kind === "socket") return openSocket(runtime, endpoint, wait);
  return (await import("./relay.ts")).openRelay(runtime, wait);
}

function greet(channel: Channel, { deadlineMs }: WaitOptions): Promise<z.infer<typeof helloSchema>> {
  return channel.call({ method: "hello", params: { generation: GENERATION }, result: helloSchema, deadlineMs });
}

async function verify(channel: Channel, { expected }: Transport, { deadlineMs }: WaitOptions): Promise<CoreIdentity> {
  const [hello, status] = await Promise.all([
    greet(channel, { deadlineMs }),
    channel.call({ method: "server.status", params: {}, result: statusSchema, deadlineMs }),
  ]);
  const core = { ...hello.core, version: hello.version, pid: status.pid, methods: hello.methods };
  if (hello.generation !== GENERATION) {
    throw unsupported(`herdr-core speaks generation ${hello.generation} of its protocol, not ${GENERATION}.`);
  }
  if (!meetsBaseline(core.version)) {
    throw unsupported(`herdr-core is version ${quoted(core.version)}. Intercom needs ${BASELINE.join(".")} or later.`);
  }
  if (status.core.id !== core.id) throw protocolFault("two different core ids on one connection");
  if (expected && (expected.id !== core.id || expected.pid !== core.pid)) {
    throw unreachable("herdr-core changed between `hc server status` and `hc connect`.");
  }
  assertOffers(core, NEEDED_METHODS);
  return core;
}

function meetsBaseline(version: string): boolean {
  const parts = /^v?(\d+)\.(\d+)\.(\d+)/.exec(version)?.slice(1);
  if (parts === undefined) return false;
  return (BASELINE.map((least, index) => Number(parts[index]) - least).find((lead) => lead !== 0) ?? 0) >= 0;
}
