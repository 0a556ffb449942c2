import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Foreground } from "./record.ts";

const HAS_PROC = existsSync("/proc/self/stat");

interface Entry {
  readonly pid: number;
  readonly parent: number;
  readonly hasVariable: (variable: string) => boolean;
}

/** Kills every process whose environment holds one of these `NAME=value` entries, with its descendants. */
export async function killByEnvironment(variables: readonly string[]): Promise<void> {
  for (let round = 0; round < 200; round++) {
    const table = processTable().filter(({ pid }) => pid !== process.pid);
    const toKill = new Set(table.filter((entry) => variables.some(entry.hasVariable)).map(({ pid }) => pid));
    if (toKill.size === 0) return;
    for (const pid of toKill) for (const entry of table) if (entry.parent === pid) toKill.add(entry.pid);
    for (const pid of toKill) signal(pid, "SIGKILL");
    await sleep(5);
  }
}

/** A negative pid is a process group. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    // It has already gone.
    return false;
  }
}

/** Waits until a forked child has called exec. Core replies to `terminal.run` only after that. */
export async function untilExecuted(pid: number): Promise<void> {
  const own = procFile("self", "environ");
  for (let round = 0; HAS_PROC && round < 1000 && own !== "" && procFile(pid, "environ") === own; round++) {
    await sleep(1);
  }
}

/** The foreground process group of this process's terminal, or undefined if the system doesn't report it. */
export function foregroundGroup(pid: number): number | undefined {
  const fields = statFields(pid);
  // Until a forked child has started its own session, these fields describe our terminal instead of its own.
  return Number(fields[3]) === pid && Number(fields[5]) > 1 ? Number(fields[5]) : undefined;
}

export function foregroundOf(program: number): Foreground | undefined {
  const pid = foregroundGroup(program);
  if (pid === undefined) return undefined;
  try {
    const cwd = readlinkSync(`/proc/${pid}/cwd`);
    return { pid, cwd, name: procFile(pid, "comm").trimEnd(), argv: procFile(pid, "cmdline").split("\0").slice(0, -1) };
  } catch {
    // The group's leader has gone.
    return undefined;
  }
}

function processTable(): Entry[] {
  return HAS_PROC ? tableFromProc() : tableFromPs();
}

/** Skips processes that are older than this one, because it can't have started them. */
function tableFromProc(): Entry[] {
  const ownStart = Number(statFields("self")[19]);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      const fields = statFields(name);
      if (fields[0] === "Z" || !(Number(fields[19]) >= ownStart)) return [];
      const environment = `\0${procFile(name, "environ")}`;
      const hasVariable = (variable: string): boolean => environment.includes(`\0${variable}\0`);
      return [{ pid: Number(name), parent: Number(fields[1]), hasVariable }];
    });
}

function tableFromPs(): Entry[] {
  const table = execFileSync("ps", ["-xwwE", "-o", "pid=,ppid=,command="], { encoding: "utf8", maxBuffer: 2 ** 28 });
  return [...table.matchAll(/^\s*(\d+)\s+(\d+)(.*)$/gm)].map(([, pid, parent, command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    hasVariable: (variable) => `${command} `.includes(` ${variable} `),
  }));
}

/** The fields after the name: state, parent, group, session, terminal, foreground group and so on. */
function statFields(pid: number | string): string[] {
  const stat = procFile(pid, "stat");
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process has gone, or is another user's.
    return "";
  }
}
