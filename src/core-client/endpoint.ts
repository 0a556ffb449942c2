import { lstatSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { accessDenied, IntercomError, isDenial } from "../base/errors.ts";
import { hint } from "../base/next-step.ts";
import { configHome, type Runtime, stateHome } from "../base/runtime.ts";
import { TRY_THE_DEMO } from "./failures.ts";
import { isAddress } from "./terminal.ts";

/** A Unix socket or a named pipe. */
export interface SocketEndpoint {
  readonly kind: "socket";
  readonly source: "--socket" | "HC_SOCKET" | "HC_TERMINAL_SOCKET" | "default";
  readonly label: string;
  readonly path: string;
  /** Core made this socket for the caller's terminal alone, and removes it when that terminal ends. */
  readonly isPrivate?: boolean;
}

/** Windows without an explicit pipe: `hc connect` finds the core and relays the protocol. */
export interface RelayEndpoint {
  readonly kind: "relay";
  readonly source: "default";
  readonly label: string;
  readonly session: string | undefined;
}

export type Endpoint = SocketEndpoint | RelayEndpoint;

/** Decides where core is. It connects to nothing and starts nothing. */
export function resolveEndpoint(runtime: Runtime, socketFlag?: string): Endpoint {
  const { env, platform } = runtime;
  if (socketFlag === "") {
    // Usually an unset variable in a script. Falling back would reach a core that nobody asked for.
    throw new IntercomError("invalid_input", "--socket is empty.", { hint: "Give the path of core's socket." });
  }
  if (socketFlag !== undefined) return socketAt(runtime, socketFlag, "--socket");
  if (env.HC_SOCKET) return socketAt(runtime, env.HC_SOCKET, "HC_SOCKET");
  if (env.HC_TERMINAL_SOCKET) return socketAt(runtime, env.HC_TERMINAL_SOCKET, "HC_TERMINAL_SOCKET");
  const session = env.HC_SESSION?.trim() || undefined;
  if (platform === "win32") return { kind: "relay", source: "default", label: "hc connect", session };
  assertNoCoreConfig(runtime);
  return socketAt(runtime, defaultSocket(runtime, session ?? "default"), "default");
}

/** The terminal that this process runs in, unless its variables came from another core than `endpoint`. */
export function callerAddress(runtime: Runtime, endpoint: Endpoint): string | undefined {
  const { HC_TERMINAL_ID: address, HC_TERMINAL_SOCKET: origin } = runtime.env;
  if (address === undefined || !isAddress(address)) return undefined;
  if (!origin) return address;
  return endpoint.kind === "socket" && isSameSocket(runtime, origin, endpoint.path) ? address : undefined;
}

/**
 * What to add to a new terminal's environment. Core names itself there in HC_TERMINAL_SOCKET. HC_SOCKET is passed on
 * only if the caller chose it, as it beats HC_SESSION: `HC_SESSION=scratch hc server stop` would stop the user's core.
 */
export function endpointEnvironment(endpoint: Endpoint): Record<string, string> {
  if (endpoint.kind === "relay") return endpoint.session === undefined ? {} : { HC_SESSION: endpoint.session };
  const wasChosen = endpoint.source === "--socket" || endpoint.source === "HC_SOCKET";
  return wasChosen && !endpoint.isPrivate ? { HC_SOCKET: endpoint.path } : {};
}

function socketAt(runtime: Runtime, given: string, source: SocketEndpoint["source"]): SocketEndpoint {
  const { platform, cwd, env } = runtime;
  const path = platform === "win32" ? given : resolve(cwd, given);
  const isPrivate = env.HC_ENDPOINT && env.HC_TERMINAL_SOCKET && isSameSocket(runtime, env.HC_TERMINAL_SOCKET, path);
  return { kind: "socket", source, label: path, path, ...(isPrivate && { isPrivate }) };
}

function defaultSocket(runtime: Runtime, session: string): string {
  if (/[/\\]/.test(session)) {
    throw new IntercomError("invalid_config", `HC_SESSION is ${JSON.stringify(session)}, which is not a name.`, {
      hint: "Set it to the name of a herdr-core session, or give --socket.",
    });
  }
  const runtimeFolder = runtime.env.XDG_RUNTIME_DIR || userRuntimeFolder(runtime);
  const folder = runtimeFolder ? join(runtimeFolder, "herdr-core") : join(stateHome(runtime), "herdr-core", session);
  return join(folder, `${session}.sock`);
}

function userRuntimeFolder({ uid }: Runtime): string | undefined {
  const folder = `/run/user/${uid}`;
  return uid !== undefined && lookAt(folder, statSync)?.isDirectory() ? folder : undefined;
}

/** Core's configuration can move the socket, and a core at the default path might then be the wrong one. */
function assertNoCoreConfig(runtime: Runtime): void {
  const config = join(configHome(runtime), "herdr-core", "config.toml");
  if (lookAt(config, lstatSync) === undefined) return;
  throw new IntercomError(
    "not_in_herdr",
    `This is outside herdr: neither HC_SOCKET nor HC_TERMINAL_SOCKET is set, and ${config} may move core's socket from its default.`,
    { hint: hint`Run this in a herdr terminal, or name the socket with --socket or HC_SOCKET. ${TRY_THE_DEMO}` },
  );
}

function lookAt<T>(path: string, look: (path: string) => T): T | undefined {
  try {
    return look(path);
  } catch (error) {
    if (isDenial(error)) throw accessDenied(path, error);
    return undefined;
  }
}

function isSameSocket({ platform, cwd }: Runtime, given: string, path: string): boolean {
  if (platform === "win32") return given.toLowerCase() === path.toLowerCase();
  const other = resolve(cwd, given);
  try {
    return other === path || realpathSync(other) === realpathSync(path);
  } catch {
    // A path that can't be followed isn't proven to be the same.
    return false;
  }
}
