import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

function read(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  } catch {
    return [];
  }
}

/** The running processes that have this test's home folder, and whose command matches. */
export const processesIn = (home: string, command: RegExp) =>
  readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && command.test(read(pid, "cmdline").join(" ")))
    .filter((pid) => read(pid, "environ").includes(`HOME=${home}`))
    .map(Number);

export const leadersIn = (home: string) => processesIn(home, / agent leader /);

/** Grok's leaders outlive the sandbox's terminals. Their clients go first, as each would start another. */
export function endLeaders(home: string) {
  for (const command of [/ --leader /, / agent leader /, / mcp /]) {
    const pids = processesIn(home, command).map(String);
    // One of them may have ended since, and `kill` goes on with the rest.
    if (pids.length > 0) spawnSync("/bin/sh", ["-c", 'kill -s KILL "$@"', "sh", ...pids]);
  }
}
