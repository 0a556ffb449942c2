import { existsSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import { dirname } from "node:path";
import type { Readable, Writable } from "node:stream";
import pRetry from "p-retry";
import { monotonicMs } from "../base/clock.ts";
import { accessDenied, cancelled, IntercomError, isDenial, messageOf, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { callerAddress, type SocketEndpoint } from "./endpoint.ts";
import { outsideHerdr, timedOut, unreachable } from "./failures.ts";

/** A byte stream to core and one back. */
export interface Transport {
  readonly input: Writable;
  readonly output: Readable;
  /** The core that `hc server status` named before connecting. The same one must answer. */
  readonly expected?: { readonly id: string; readonly pid: number };
  close(): void;
}

export interface WaitOptions {
  readonly deadlineMs: number;
  readonly signal?: AbortSignal | undefined;
  /** Inside one of core's terminals, wait a few seconds for a core that is away. */
  readonly awaitsRestart?: boolean | undefined;
}

/** Errors of a core that has a full backlog, or is just about to listen. */
const TEMPORARY: ReadonlySet<string | undefined> = new Set(["ECONNREFUSED", "EAGAIN", "EBUSY"]);
const TEMPORARY_MS = 200;
/** An update deletes the socket until the next core is ready, and a core that crashed is relaunched after about 3 s. */
const RESTART_MS = 5000;
const BACK_OFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 15, maxTimeout: 100 };

export async function openSocket(runtime: Runtime, endpoint: SocketEndpoint, wait: WaitOptions): Promise<Transport> {
  assertUsablePath(runtime, endpoint);
  const startedAt = monotonicMs();
  try {
    const socket = await pRetry(() => connectOnce(endpoint.path, wait), {
      ...BACK_OFF,
      shouldRetry: ({ error }) => monotonicMs() - startedAt < retryTimeMs(runtime, endpoint, wait, error),
    });
    return { input: socket, output: socket, close: () => socket.destroy() };
  } catch (error) {
    throw error instanceof IntercomError ? error : explain(endpoint, error);
  }
}

/** How long to keep trying to connect. Nothing has been sent yet, so trying again repeats nothing. */
function retryTimeMs(runtime: Runtime, endpoint: SocketEndpoint, wait: WaitOptions, error: unknown): number {
  const code = systemCodeOf(error);
  // An update leaves the socket's folder in place.
  const isDeleted = code === "ENOENT" && (runtime.platform === "win32" || existsSync(dirname(endpoint.path)));
  if (!isDeleted && !TEMPORARY.has(code)) return 0;
  // A terminal outlives its core only while that core restarts. Elsewhere, a missing core has probably been stopped.
  if (wait.awaitsRestart && callerAddress(runtime, endpoint) !== undefined) return RESTART_MS;
  return isDeleted ? 0 : TEMPORARY_MS;
}

function connectOnce(path: string, { deadlineMs, signal }: WaitOptions): Promise<Socket> {
  if (signal?.aborted) throw cancelled();
  return new Promise((resolve, reject) => {
    const socket = createConnection({ path });
    const timer = setTimeout(() => socket.destroy(timedOut("a connection", deadlineMs)), deadlineMs);
    socket.once("error", (error) => {
      clearTimeout(timer);
      reject(error);
    });
    socket.once("connect", () => {
      clearTimeout(timer);
      resolve(socket);
    });
  });
}

/** Older versions of Node cut a long path short, and would connect to whatever has the shorter name. */
function assertUsablePath({ platform }: Runtime, { path, source }: SocketEndpoint): void {
  const limit = platform === "linux" ? 107 : 103;
  if (platform === "win32" || Buffer.byteLength(path) <= limit) return;
  if (source === "default") throw outsideHerdr(`the default, ${path}, is too long for a socket`);
  throw unreachable(`${path} (from ${source}) is over the ${limit} bytes that a socket's path can have.`);
}

function explain({ path, source }: SocketEndpoint, cause: unknown): IntercomError {
  if (isDenial(cause)) return accessDenied(`herdr-core's socket ${path}`, cause);
  if (source === "default") return outsideHerdr(`no herdr-core answers at the default, ${path}`, cause);
  const reasons: Record<string, string> = { ENOENT: "there is no such socket", ECONNREFUSED: "nothing listens there" };
  const reason = reasons[systemCodeOf(cause) ?? ""] ?? messageOf(cause);
  return unreachable(`No herdr-core answers at ${path} (from ${source}): ${reason}.`, cause);
}
