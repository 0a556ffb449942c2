import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { accessDenied, IntercomError, isDenial, systemCodeOf } from "../base/errors.ts";
import type { ProcessEntry, ProcessScope, ProcessTable } from "./table.ts";

/** Linux reports process times in hundredths of a second, whatever the kernel's own rate. */
const MS_PER_TICK = 10;
/** Their major device number. */
const PSEUDO_TERMINALS = 136;

/** The process table in Linux's /proc. */
export function procTable(): ProcessTable {
  let allProcesses: ProcessEntry[] | undefined;
  return {
    scope,
    entry,
    command,
    arguments: (pid) => read(`/proc/${pid}/cmdline`)?.split("\0").slice(1, -1) ?? [],
    terminal,
    isSuspended: (pid) => /^State:\s+[Tt]/m.test(read(`/proc/${pid}/status`) ?? ""),
    startedAtMs: ({ start }) => bootTimeMs() + Number(start) * MS_PER_TICK,
    children(pid) {
      if (existsSync("/proc/thread-self/children")) return listedChildren(pid).flatMap(visibleEntry);
      allProcesses ??= pidsIn("/proc").flatMap(visibleEntry);
      return allProcesses.filter(({ parent }) => parent === pid);
    },
  };
}

/**
 * Parses /proc/<pid>/stat, and returns undefined for a process that has ended. The name in parentheses may contain any
 * character, so fields are counted from the last closing parenthesis.
 */
export function parseStat(text: string): ProcessEntry | undefined {
  const pid = /^(\d+) \(/.exec(text)?.[1];
  const fields = text.slice(text.lastIndexOf(") ") + 2).split(" ");
  const [state = "", parent = "", threads = "", start = ""] = [fields[0], fields[1], fields[17], fields[19]];
  const wellFormed = fields.length > 20 && /^[A-Za-z]$/.test(state) && [parent, threads, start].every(isNumber);
  if (pid === undefined || !wellFormed) throw unreadable("A process's line in /proc");
  // A process whose first thread has ended shows as a zombie while its other threads run on.
  const ended = "ZXx".includes(state) && Number(threads) <= 1;
  return ended ? undefined : { pid: Number(pid), parent: Number(parent), start };
}

function entry(pid: number): ProcessEntry | undefined {
  const stat = read(`/proc/${pid}/stat`);
  return stat ? parseStat(stat) : undefined;
}

function visibleEntry(pid: number): ProcessEntry[] {
  const found = unlessFailing(() => entry(pid));
  return found ? [found] : [];
}

/** Each thread lists only the children that it started itself. */
function listedChildren(pid: number): number[] {
  return pidsIn(`/proc/${pid}/task`)
    .flatMap((thread) => read(`/proc/${pid}/task/${thread}/children`)?.match(/\d+/g) ?? [])
    .map(Number);
}

function command(pid: number): string | undefined {
  return read(`/proc/${pid}/cmdline`)?.replaceAll("\0", " ").trim() || read(`/proc/${pid}/comm`)?.trim();
}

function terminal(pid: number): string | undefined {
  const stat = read(`/proc/${pid}/stat`) ?? "";
  const device = Number(stat.slice(stat.lastIndexOf(") ") + 2).split(" ")[4]);
  const [major, minor] = [(device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xfff00)];
  return major === PSEUDO_TERMINALS ? `/dev/pts/${minor}` : undefined;
}

let ownScope: ProcessScope | undefined;

function scope(): ProcessScope {
  ownScope ??= readScope();
  return ownScope;
}

function readScope(): ProcessScope {
  const status = read("/proc/self/status");
  // Two pids on the NSpid line mean that /proc belongs to an outer pid namespace, whose pids differ from ours.
  if (status === undefined || /^NSpid:\s+\d+[ \t]+\d/m.test(status)) throw accessDenied("/proc", undefined);
  return {
    boot: unlessFailing(() => read("/proc/sys/kernel/random/boot_id"))?.trim() || null,
    namespace: unlessFailing(() => readlinkSync("/proc/self/ns/pid")) ?? null,
    source: "proc",
  };
}

/** The boot time is rounded down to whole seconds, so a process never seems younger than it is. */
function bootTimeMs(): number {
  const seconds = /^btime (\d+)$/m.exec(read("/proc/stat") ?? "")?.[1];
  if (seconds === undefined) throw unreadable("The boot time in /proc/stat");
  return Number(seconds) * 1000;
}

function pidsIn(folder: string): number[] {
  return (unlessGone(folder, () => readdirSync(folder)) ?? []).filter(isNumber).map(Number);
}

function read(path: string): string | undefined {
  return unlessGone(path, () => readFileSync(path, "utf8"));
}

function unlessGone<T>(path: string, readValue: () => T): T | undefined {
  try {
    return readValue();
  } catch (error) {
    const code = systemCodeOf(error);
    if (code === "ENOENT" || code === "ESRCH") return undefined;
    throw isDenial(error) ? accessDenied(path, error) : error;
  }
}

/** Returns undefined on any failure. It is for optional facts, which a sandbox may not let us read. */
function unlessFailing<T>(readValue: () => T): T | undefined {
  try {
    return readValue();
  } catch {
    return undefined;
  }
}

function isNumber(text: string): boolean {
  return /^\d+$/.test(text);
}

function unreadable(what: string): IntercomError {
  return new IntercomError("unsupported_platform", `${what} is not in Linux's format.`, {
    hint: "Run Intercom where /proc is Linux's own.",
  });
}
