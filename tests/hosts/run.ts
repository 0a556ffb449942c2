// Installs the agents, and runs their tests with no network but loopback where that can be arranged.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { install } from "./install.ts";

const ISOLATED = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];

install();
const canIsolate = spawnSync(ISOLATED[0], [...ISOLATED.slice(1), "true"]).status === 0;
if (!canIsolate) console.error("No network namespace can be made here. Only proxy variables keep the agents offline.");
const vitest = [
  "npx",
  "vitest",
  "run",
  "--config",
  join(import.meta.dirname, "vitest.config.ts"),
  ...process.argv.slice(2),
];
const [program, ...args] = [...(canIsolate ? ISOLATED : []), ...vitest];
process.exitCode = spawnSync(program, args, { stdio: "inherit" }).status ?? 1;
