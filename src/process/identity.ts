import { accessDenied, IntercomError, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { checked, type Liveness } from "./checks.ts";
import { procTable } from "./proc.ts";
import { psTable } from "./ps.ts";
import type { ProcessEntry, ProcessScope, ProcessTable } from "./table.ts";

/** Distinguishes a process from any other that had or will have its pid. It is plain JSON, and is stored. */
export interface ProcessIdentity extends ProcessScope {
  readonly pid: number;
  /** The start time: ticks since boot from /proc, or a UTC time from `ps`. Empty if it couldn't be read. */
  readonly start: string;
}

export type { Liveness };

/** Returns undefined if the process has ended, even if it is still a zombie. Throws if it can't tell. */
export function identify(runtime: Runtime, pid: number): ProcessIdentity | undefined {
  const table = processTable(runtime);
  const entry = findEntry(table, pid);
  return entry && identityOf(table, entry);
}

export function sameProcess(a: ProcessIdentity, b: ProcessIdentity): boolean {
  return (
    a.pid === b.pid && a.start === b.start && a.boot === b.boot && a.namespace === b.namespace && a.source === b.source
  );
}

/** Only "gone" and "reused" prove that the process has ended. */
export function livenessOf(runtime: Runtime, identity: ProcessIdentity): Liveness {
  const { pid, start, boot, namespace, source } = identity;
  return checked([pid, start, boot, namespace, source].join(), () => readLiveness(runtime, identity));
}

function readLiveness(runtime: Runtime, identity: ProcessIdentity): Liveness {
  if (runtime.platform === "win32") return livenessBySignal(identity.pid);
  try {
    const table = processTable(runtime);
    const { source, boot, namespace } = table.scope();
    if (source !== identity.source) return "unknown";
    if (boot !== null && identity.boot !== null && boot !== identity.boot) return "gone";
    if (namespace !== identity.namespace) return "unknown";
    const entry = findEntry(table, identity.pid);
    if (entry === undefined) return "gone";
    if (identity.start === "") return "unknown";
    return entry.start === identity.start ? "alive" : "reused";
  } catch {
    return "unknown";
  }
}

const ownIdentities = new Map<string, ProcessIdentity>();

/** The identity of this process. If its start time can't be read, the identity holds only the pid. */
export function identifySelf(runtime: Runtime): ProcessIdentity {
  const key = `${runtime.platform} ${runtime.pid}`;
  const self = ownIdentities.get(key) ?? identityOrPidAlone(runtime);
  ownIdentities.set(key, self);
  return self;
}

function identityOrPidAlone(runtime: Runtime): ProcessIdentity {
  const { pid, platform } = runtime;
  const source = platform === "linux" ? "proc" : "ps";
  const pidAlone: ProcessIdentity = { pid, start: "", boot: null, namespace: null, source };
  try {
    return identify(runtime, pid) ?? pidAlone;
  } catch {
    return pidAlone;
  }
}

/**
 * When the process started by the wall clock, possibly up to a second too early. Returns undefined if the process has
 * ended, and throws if it can't tell.
 */
export function startedAtMs(runtime: Runtime, pid: number): number | undefined {
  const table = processTable(runtime);
  const entry = findEntry(table, pid);
  return entry && table.startedAtMs(entry);
}

/** A table may cache what it has read, so create a new one for each query. */
export function processTable(runtime: Runtime): ProcessTable {
  if (runtime.platform === "win32") {
    throw new IntercomError("unsupported_platform", "Intercom can't prove a process's identity on Windows.", {
      hint: "End the worker in its own terminal, or run the team under WSL.",
    });
  }
  return runtime.platform === "linux" ? procTable() : psTable(runtime);
}

export function findEntry(table: ProcessTable, pid: number): ProcessEntry | undefined {
  if (!Number.isInteger(pid) || pid <= 0) {
    throw new IntercomError("invalid_input", `${pid} is not a process id.`, { hint: "Give a whole number above 0." });
  }
  table.scope(); // Throws if the table describes some other pid namespace.
  const entry = table.entry(pid);
  // The table may hide other users' processes (Linux's hidepid), but signal 0 still shows that they exist.
  if (entry === undefined && livenessBySignal(pid) === "unknown") {
    throw accessDenied(`process ${pid}`, undefined);
  }
  return entry;
}

export function identityOf(table: ProcessTable, { pid, start }: ProcessEntry): ProcessIdentity {
  return { pid, start, ...table.scope() };
}

function livenessBySignal(pid: number): Liveness {
  try {
    process.kill(pid, 0);
    return "alive";
  } catch (error) {
    return systemCodeOf(error) === "ESRCH" ? "gone" : "unknown";
  }
}

/** True unless the process is proven to have ended. */
export function mayLive(runtime: Runtime, process: ProcessIdentity): boolean {
  const liveness = livenessOf(runtime, process);
  return liveness === "alive" || liveness === "unknown";
}
