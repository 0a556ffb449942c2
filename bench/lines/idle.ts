import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { atMostTimes, type Result, under } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

/** Node compacts its heap once, about eight seconds after it starts. */
const SETTLE_MS = 12_000;
/** Within the monitor's first minute, when it still redraws its ages every second. */
const WINDOW_MS = 30_000;

export async function idle(stage: Stage): Promise<Result[]> {
  if (process.platform !== "linux") return [];
  await stage.addWorkers(50);
  const start = (...args: string[]): number =>
    spawn(process.execPath, args, { env: stage.env, cwd: stage.sandbox.root, stdio: "ignore" }).pid ?? 0;
  const bare = start("-e", "setInterval(() => {}, 1e6)");
  const pids = { "monitor, 50 workers": (await stage.monitor()).pid, "`intercom wait`": start(CLI, "wait") };
  await sleep(SETTLE_MS);
  const watched = Object.entries(pids).map(([name, pid]) => ({ name, pid, before: cpuMs(pid) }));
  await sleep(WINDOW_MS);
  const baseline = { name: "an idle Node", samples: [residentMb(bare)] };
  return watched.flatMap(({ name, pid, before }): Result[] => [
    {
      work: `Idle ${name}: CPU`,
      unit: "% of a core",
      samples: [(100 * (cpuMs(pid) - before)) / WINDOW_MS],
      target: under(0.5, "%"),
    },
    { work: `Idle ${name}: RSS`, unit: "MB", samples: [residentMb(pid)], baseline, target: atMostTimes(2) },
  ]);
}

/** Of all its threads. */
function cpuMs(pid: number): number {
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6)
    .reduce((sum, ms) => sum + ms);
}

function residentMb(pid: number): number {
  return (Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}
