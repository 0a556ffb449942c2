import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { idleCpuOf } from "../support/cpu.ts";
import { atMostTimes, type Result, under } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

interface Watched {
  readonly name: string;
  readonly cpu: number;
  readonly megabytes: number;
  /** The most memory that it may take. */
  readonly timesNode: number;
}

export async function idle(stage: Stage): Promise<Result[]> {
  if (process.platform !== "linux") return [];
  await stage.addWorkers(50);
  const start = (...args: string[]): number =>
    spawn(process.execPath, args, { env: stage.env, cwd: stage.sandbox.root, stdio: "ignore" }).pid ?? 0;
  const bare = start("-e", "setInterval(() => {}, 1e6)");
  const watch = async (name: string, pid: number, timesNode: number): Promise<Watched> => {
    const cpu = await idleCpuOf(pid);
    return { name, cpu, megabytes: residentMb(pid), timesNode };
  };
  const watched = await Promise.all([
    watch("monitor, 50 workers", (await stage.monitor()).pid, 3),
    watch("`intercom wait`", start(CLI, "wait"), 2),
  ]);
  stage.addClosedWorkers(10_000);
  await stage.intercom.startWorker({ name: "crashed", argv: ["false"] });
  watched.push(await watch("monitor, and 10,000 closed workers", (await stage.monitor()).pid, 3));
  const baseline = { name: "an idle Node", samples: [residentMb(bare)] };
  return watched.flatMap(({ name, cpu, megabytes, timesNode }): Result[] => [
    {
      work: `Idle ${name}: CPU`,
      unit: "% of a core",
      samples: [cpu],
      target: under(0.5, "%"),
    },
    { work: `Idle ${name}: RSS`, unit: "MB", samples: [megabytes], baseline, target: atMostTimes(timesNode) },
  ]);
}

function residentMb(pid: number): number {
  return (Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
}
