// With `--leader`, Grok's screen is only a client. A leader process, which it starts and which outlives it, runs the
// conversation, the tools, the hooks and the MCP servers.
import { readFileSync, statSync } from "node:fs";
import type { Runtime } from "../../base/runtime.ts";
import { identify, type ProcessIdentity, startedAtMs } from "../../process/identity.ts";
import { ancestry, argumentsOf } from "../../process/tree.ts";
import type { DaemonSupport, Location } from "../control.ts";

export const SOCKET_FLAG = "--leader-socket";
/** Tells a worker's server the model to choose. */
export const MODEL_VARIABLE = "INTERCOM_MODEL";

const ONE_PROMPT = /^(-p|--single|--prompt-file|--prompt-json)(=|$)/;
/** A leader writes its lock after it has started, so a process that started this much later only has the same pid. */
const REUSE_MARGIN_MS = 2000;

const NO_LEADER = "This Grok has no leader process, so no mail reaches it unasked.";
const SHARED_LEADER =
  "This Grok can't prove which herdr terminal it runs in: its leader process was not started for it alone.";

export const grokLeader: DaemonSupport = {
  socketIn: (argv) => (argv.includes(SOCKET_FLAG) ? argv[argv.indexOf(SOCKET_FLAG) + 1] : undefined),
  serving(runtime, socket) {
    const lock = lockOf(socket);
    const writtenMs = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    const pid = writtenMs === undefined ? 0 : Number(/^\d+/.exec(readFileSync(lock, "utf8"))?.[0] ?? 0);
    if (pid === 0 || !isLeader(argumentsOf(runtime, pid))) return undefined;
    const isReused = (startedAtMs(runtime, pid) ?? 0) > (writtenMs ?? 0) + REUSE_MARGIN_MS;
    return isReused ? undefined : identify(runtime, pid);
  },
  files: (socket) => [socket, lockOf(socket)],
};

export function locateGrok(runtime: Runtime, parent: ProcessIdentity): Location {
  const { GROK_SESSION_ID: conversation, GROK_LEADER_SOCKET: socket = "" } = runtime.env;
  if (runtime.platform === "win32") return { agent: parent, isOneShot: false, obstacle: NO_LEADER };
  const args = argumentsOf(runtime, parent.pid);
  if (!isLeader(args)) {
    return { agent: parent, conversation, isOneShot: hasNoScreen(args), obstacle: NO_LEADER };
  }
  const [, starter] = ancestry(runtime, parent.pid);
  const started = starter ? argumentsOf(runtime, starter.pid) : [];
  const command = started.join(" ");
  const isOwn = command.includes(SOCKET_FLAG) && command.includes(socket) && started[0] !== "agent";
  const daemon = { process: parent, socket };
  return starter && isOwn
    ? { agent: starter, daemon, conversation, isOneShot: hasNoScreen(started) }
    : { agent: parent, daemon, isOneShot: false, refusal: SHARED_LEADER };
}

function isLeader(args: readonly string[]): boolean {
  return args.some((arg, at) => arg === "agent" && args[at + 1] === "leader");
}

function hasNoScreen(args: readonly string[]): boolean {
  return args[0] === "agent" || args.some((arg) => ONE_PROMPT.test(arg));
}

function lockOf(socket: string): string {
  return `${socket.replace(/\.sock$/, "")}.lock`;
}
