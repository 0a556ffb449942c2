import { accessDenied, IntercomError, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { procTable } from "./proc.ts";
import { psTable } from "./ps.ts";
import type { ProcessEntry, ProcessScope, ProcessTable } from "./table.ts";

/** Tells a process from any other that had or will have its pid. It is plain JSON, and is stored. */
export interface ProcessIdentity extends ProcessScope {
  readonly pid: number;
  /** Ticks since boot from /proc, a UTC time from `ps`, and empty where the system wouldn't say. */
  readonly start: string;
}

export type Liveness = "alive" | "gone" | "reused" | "unknown";

/** Undefined means that the process has ended, reaped or not. Doubt throws. */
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
  if (runtime.platform === "win32") return signalZero(identity.pid);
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

const selves = new Map<string, ProcessIdentity>();

/** Where the system withholds the start time, the identity is the pid alone. */
export function identifySelf(runtime: Runtime): ProcessIdentity {
  const key = `${runtime.platform} ${runtime.pid}`;
  const self = selves.get(key) ?? identifyOrName(runtime);
  selves.set(key, self);
  return self;
}

function identifyOrName(runtime: Runtime): ProcessIdentity {
  const { pid, platform } = runtime;
  const source = platform === "linux" ? "proc" : "ps";
  const pidAlone: ProcessIdentity = { pid, start: "", boot: null, namespace: null, source };
  try {
    return identify(runtime, pid) ?? pidAlone;
  } catch {
    return pidAlone;
  }
}

/** By the wall clock, and up to a second early. Undefined means that the process has ended. Doubt throws. */
export function startedAtMs(runtime: Runtime, pid: number): number | undefined {
  const table = processTable(runtime);
  const entry = findEntry(table, pid);
  return entry && table.startedAtMs(entry);
}

/** A table may remember what it has read, so take a new one for each question. */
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
  // A table can hide other users' processes (Linux's hidepid), but the kernel still answers for them.
  if (entry === undefined && signalZero(pid) === "unknown") {
    throw accessDenied(`process ${pid}`, undefined);
  }
  return entry;
}

export function identityOf(table: ProcessTable, { pid, start }: ProcessEntry): ProcessIdentity {
  return { pid, start, ...table.scope() };
}

function signalZero(pid: number): Liveness {
  try {
    process.kill(pid, 0);
    return "alive";
  } catch (error) {
    return systemCodeOf(error) === "ESRCH" ? "gone" : "unknown";
  }
}

/** Any doubt counts as live. */
export function mayLive(runtime: Runtime, process: ProcessIdentity): boolean {
  const liveness = livenessOf(runtime, process);
  return liveness === "alive" || liveness === "unknown";
}
