import { readdirSync, readFileSync } from "node:fs";
import type { Runtime } from "../base/runtime.ts";
import { parseStat } from "./proc.ts";

/**
 * The running processes that came from a session's leader. On Linux those are the session's members, and any process
 * that has left it but still has `mark` in its environment. Elsewhere they are the members of the leader's group.
 */
export function groupMembers(runtime: Runtime, leader: number, mark: string): number[] {
  if (runtime.platform !== "linux") return membersByPgrep(leader);
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isMember(name, leader, mark))
    .map(Number);
}

function isMember(pid: string, leader: number, mark: string): boolean {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    if (parseStat(stat) === undefined) return false;
    const session = stat.slice(stat.lastIndexOf(") ") + 2).split(" ")[3];
    return Number(session) === leader || readFileSync(`/proc/${pid}/environ`).includes(mark);
  } catch {
    // It has ended during the scan, or is another user's.
    return false;
  }
}

function membersByPgrep(leader: number): number[] {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { stdout } = spawnSync("/usr/bin/pgrep", ["-g", String(leader)], { encoding: "utf8", timeout: 10_000 });
  return (stdout?.match(/\d+/g) ?? []).map(Number);
}
