import { createConnection, type Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import pRetry from "p-retry";
import { accessDenied, cancelled, IntercomError, isDenial, messageOf, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import type { SocketEndpoint } from "./endpoint.ts";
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
}

/** Errors of a core that is restarting or has a full backlog. A missing socket is not retried. */
const TEMPORARY: ReadonlySet<string | undefined> = new Set(["ECONNREFUSED", "EAGAIN", "EBUSY"]);

export async function openSocket(runtime: Runtime, endpoint: SocketEndpoint, wait: WaitOptions): Promise<Transport> {
  assertUsablePath(runtime, endpoint);
  try {
    const socket = await pRetry(() => connectOnce(endpoint.path, wait), {
      retries: 4,
      minTimeout: 15,
      shouldRetry: ({ error }) => TEMPORARY.has(systemCodeOf(error)),
    });
    return { input: socket, output: socket, close: () => socket.destroy() };
  } catch (error) {
    throw error instanceof IntercomError ? error : explain(endpoint, error);
  }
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
