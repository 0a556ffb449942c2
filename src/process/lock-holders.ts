// Finds out who holds a file's lock, for the message of a command that has given up waiting. The system is asked only
// then, so taking a lock costs nothing more, and a holder that runs an older Intercom is found too.
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine, shorten } from "../base/text.ts";
import { processTable } from "./identity.ts";

export interface LockHolder {
  readonly pid: number;
  /** The program and, for Intercom, the command's own words. Never an argument, which may be a secret or a message. */
  readonly command: string;
  readonly suspended: boolean;
}

/** Intercom's commands that can write. An argument is never shown, because only these words are. */
const COMMAND =
  /(?:^|[ /])(?:intercom|cli\.js)(?: --json| --(?:root|socket|session)[ =]\S+)* (worker (?:start|close|resume|forget|purge|interrupt)|monitor (?:open|close|watch)|tab rename|up|send|ask|reply|withdraw|inbox|wait|report|handoff|recover|takeover|import|doctor|hook|mcp)(?: |$)/;

/**
 * The processes that hold a write lock on `path`, or on its byte `offset`. Only Linux lists locks. Elsewhere this gives
 * the suspended processes that have the file open. It gives none if it can't tell.
 */
export function lockHolders(runtime: Runtime, path: string, offset?: number): LockHolder[] {
  try {
    const table = processTable(runtime);
    const listsLocks = runtime.platform === "linux";
    return [...new Set(listsLocks ? writeLockers(path, offset) : openers(runtime, path))]
      .map((pid) => ({ pid, command: withoutArguments(table.command(pid)), suspended: table.isSuspended(pid) }))
      .filter(({ suspended }) => listsLocks || suspended);
  } catch {
    return [];
  }
}

function writeLockers(path: string, offset: number | undefined): number[] {
  const { ino, dev } = statSync(path, { bigint: true });
  const locks = readFileSync("/proc/locks", "utf8").matchAll(
    /^\d+: POSIX +\w+ +WRITE +(\d+) \w+:\w+:(\d+) (\d+) (\d+)/gm,
  );
  // The list's device numbers differ from stat's on some file systems, so a process's open files settle which file it is.
  const hasOpen = (pid: number): boolean =>
    readdirSync(`/proc/${pid}/fd`)
      .map((fd) => statSync(`/proc/${pid}/fd/${fd}`, { bigint: true, throwIfNoEntry: false }))
      .some((file) => file?.ino === ino && file.dev === dev);
  return [...locks]
    .filter(([, , inode]) => inode === String(ino))
    .filter(([, , , first, last]) => offset === undefined || (Number(first) <= offset && offset <= Number(last)))
    .map(([, pid]) => Number(pid))
    .filter(hasOpen);
}

function openers(runtime: Runtime, path: string): number[] {
  const lsof = findProgram(runtime, "lsof");
  if (lsof === undefined) return [];
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { stdout } = spawnSync(lsof, ["-t", "--", realpathSync(path)], { encoding: "utf8", timeout: 5000 });
  return stdout.match(/\d+/g)?.map(Number) ?? [];
}

function withoutArguments(commandLine = ""): string {
  const words = COMMAND.exec(commandLine)?.[1];
  return words ? `intercom ${words}` : shorten(printableLine(basename(commandLine.split(" ")[0] ?? "")), 40);
}
