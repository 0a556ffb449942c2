import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { idleCpuOf } from "../support/cpu.ts";
import { atMostTimes, type Result, under } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

export async function idle(stage: Stage): Promise<Result[]> {
  if (process.platform !== "linux") return [];
  await stage.addWorkers(50);
  const start = (...args: string[]): number =>
    spawn(process.execPath, args, { env: stage.env, cwd: stage.sandbox.root, stdio: "ignore" }).pid ?? 0;
  const bare = start("-e", "setInterval(() => {}, 1e6)");
  const pids = { "monitor, 50 workers": (await stage.monitor()).pid, "`intercom wait`": start(CLI, "wait") };
  const watched = await Promise.all(
    Object.entries(pids).map(async ([name, pid]) => ({ name, pid, cpu: await idleCpuOf(pid) })),
  );
  const baseline = { name: "an idle Node", samples: [residentMb(bare)] };
  return watched.flatMap(({ name, pid, cpu }): Result[] => [
    {
      work: `Idle ${name}: CPU`,
      unit: "% of a core",
      samples: [cpu],
      target: under(0.5, "%"),
    },
    { work: `Idle ${name}: RSS`, unit: "MB", samples: [residentMb(pid)], baseline, target: atMostTimes(2) },
  ]);
}

function residentMb(pid: number): number {
  return (Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}
