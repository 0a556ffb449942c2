import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { NewTask } from "../../src/tasks/add.ts";
import { idleCpuOf } from "../support/cpu.ts";
import { atMostTimes, type Result, under } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const CHAIN = 21;
const FINISHED = 2000;
/** It takes longer than the app needs to read its tab, as an agent does. */
const AUTHOR = `sleep 1; echo >"$INTERCOM_WORKER.txt"; "$0" "$1" report done`;

export async function driver(stage: Stage): Promise<Result[]> {
  stage.makeRepository(1);
  const roles = { author: { command: ["sh", "-c", AUTHOR, process.execPath, CLI] }, idle: { command: ["cat"] } };
  stage.configure({ roles, merge: { auto: true } });
  const fresh = await startsAfterMerges(stage, "early");
  await finishTasks(stage);
  const late = await startsAfterMerges(stage, "late");
  const work = "From a merge to its dependent's start";
  return [
    { work, unit: "ms", samples: fresh, target: under(200, " ms") },
    {
      work: "The same, after 2,000 finished tasks",
      unit: "ms",
      samples: late,
      baseline: { name: "none finished", samples: fresh },
      target: atMostTimes(1.5),
    },
    ...(process.platform === "linux" ? [await idleDriver(stage)] : []),
  ];
}

function chainOf(prefix: string, length: number, role: string): NewTask[] {
  const after = (index: number): string[] => (index === 0 ? [] : [`${prefix}${index - 1}`]);
  return Array.from({ length }, (_, index) => ({ name: prefix + index, task: "Do it.", role, after: after(index) }));
}

/** The time from git's write of the target's new tip until core is asked to run the next author. */
async function startsAfterMerges(stage: Stage, prefix: string): Promise<number[]> {
  const { root, faults } = stage.sandbox;
  const samples: number[] = [];
  const before = (): number => samples.push(Date.now() - statSync(join(root, ".git/refs/heads/main")).mtimeMs);
  const tasks = chainOf(prefix, CHAIN, "author");
  for (const { name } of tasks.slice(1)) {
    faults.next(({ method, params }) => method === "terminal.run" && String(params.cwd).endsWith(name), { before });
  }
  await stage.intercom.addTasks({ tasks });
  await (await stage.actor())("run", [CLI, "run", "--json"]);
  return samples;
}

async function finishTasks({ intercom }: Stage): Promise<void> {
  const tasks = Array.from({ length: FINISHED }, (_, index) => ({ name: `old${index}`, task: "Do it.", role: "idle" }));
  await intercom.addTasks({ tasks });
  for (const { name } of tasks) await intercom.dropTask({ name });
  await intercom.run({});
}

async function idleDriver(stage: Stage): Promise<Result> {
  const tasks = Array.from({ length: 20 }, (_, index) => chainOf(`idle${index}-`, 5, "idle")).flat();
  await stage.intercom.addTasks({ tasks });
  const options = { env: stage.env, cwd: stage.sandbox.root, stdio: "ignore" } as const;
  const { pid = 0 } = spawn(process.execPath, [CLI, "run", "--wait"], options);
  const work = "Idle `intercom run`, 20 tasks working and 80 waiting: CPU";
  return { work, unit: "% of a core", samples: [await idleCpuOf(pid)], target: under(0.5, "%") };
}
