import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { JoinedMachine } from "../../src/sandbox/index.ts";
import { idleCpuOf } from "../support/cpu.ts";
import { type Result, type Target, timed } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const [MACHINES, WORKERS_EACH] = [10, 20];
const SIZE = `${MACHINES} machines of ${WORKERS_EACH} workers`;
const STATUS_ROUNDS = 15;
const IDLE_MS = 90_000;

const atMost = (limit: number): Target => ({ text: `≤ ${limit}`, holds: (median) => median <= limit });

export async function machines(stage: Stage): Promise<Result[]> {
  const names = Array.from({ length: MACHINES }, (_, index) => `m${index}`);
  const joined = await stage.addMachines(names, { roles: { cheap: { command: ["cat"] } } });
  const workers = names.flatMap((on) =>
    Array.from({ length: WORKERS_EACH }, (_, index) => ({ name: `${on}-${index}`, role: "cheap", on })),
  );
  const file = stage.path("team.json");
  writeFileSync(file, JSON.stringify({ monitor: false, workers }));
  const upMs = await timed(() => stage.intercom.up({ file }));

  const lead = await stage.actor();
  await lead("status");
  const statuses: { ms: number; calls: number; late: number }[] = [];
  for (let round = 0; round < STATUS_ROUNDS; round++) {
    const calls = callCounter(joined);
    const { ms, late } = await lead("statusOfMachines");
    statuses.push({ ms, late, calls: calls() });
  }
  const sendMs = await lead("send", "all", 1);
  const idle = await idleWait(stage, joined);
  const closeMs = await timed(() => stage.intercom.closeWorkers({ all: true, noHandoff: true }));

  return [
    { work: `\`up\`, ${SIZE}`, unit: "ms", samples: [upMs] },
    { work: "`status` of those", unit: "ms", samples: statuses.map(({ ms }) => ms) },
    { work: "Its calls to one machine", unit: "", samples: statuses.map(({ calls }) => calls), target: atMost(1) },
    { work: "Machines that missed its second", unit: "", samples: statuses.map(({ late }) => late) },
    { work: "`send all`", unit: "ms", samples: [sendMs] },
    { work: "Idle `intercom wait`: calls to one machine in 30 s", unit: "", samples: [idle.calls], target: atMost(1) },
    { work: "Idle `intercom wait`: CPU", unit: "% of a core", samples: [idle.cpu] },
    { work: "`worker close --all --no-handoff`", unit: "ms", samples: [closeMs] },
  ];
}

/** Returns a function that gives the most calls that any of the machines has had since. */
function callCounter(joined: readonly JoinedMachine[]): () => number {
  const counts = (): number[] =>
    joined.map(({ calls }) => calls.filter(({ method }) => method === "machine.exec").length);
  const before = counts();
  return () => Math.max(...counts().map((count, index) => count - (before[index] ?? 0)));
}

/** The count includes the call with which the wait begins. */
async function idleWait(stage: Stage, joined: readonly JoinedMachine[]): Promise<{ calls: number; cpu: number }> {
  const calls = callCounter(joined);
  const waiting = spawn(process.execPath, [CLI, "wait"], { env: stage.env, cwd: stage.sandbox.root });
  const [cpu] = await Promise.all([idleCpuOf(waiting.pid ?? 0), sleep(IDLE_MS)]);
  waiting.kill();
  await once(waiting, "exit");
  return { calls: (calls() * 30_000) / IDLE_MS, cpu };
}
