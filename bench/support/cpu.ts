import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Node compacts its heap once, about eight seconds after it starts. */
const SETTLE_MS = 12_000;
/** Within the monitor's first minute, when it still redraws its ages every second. */
const WINDOW_MS = 30_000;

/** The percentage of a core that a process uses once it has settled. Linux only. */
export async function idleCpuOf(pid: number): Promise<number> {
  await sleep(SETTLE_MS);
  const before = cpuMs(pid);
  await sleep(WINDOW_MS);
  return (100 * (cpuMs(pid) - before)) / WINDOW_MS;
}

/** Of all its threads. */
function cpuMs(pid: number): number {
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6)
    .reduce((sum, ms) => sum + ms);
}
