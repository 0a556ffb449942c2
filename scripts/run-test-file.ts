import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const vitest = join(dirname(createRequire(import.meta.url).resolve("vitest/package.json")), "vitest.mjs");

export const SIMULATION = "tests/simulation/simulation.test.ts";

export function runTestFile(
  file: string,
  args: readonly string[],
  settings: Readonly<Record<string, string>>,
  stdio: "pipe" | "inherit",
): SpawnSyncReturns<string> {
  const command = [vitest, "run", file, ...args];
  return spawnSync(process.execPath, command, {
    cwd: root,
    env: { ...process.env, ...settings },
    stdio,
    encoding: "utf8",
  });
}
