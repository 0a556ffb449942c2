import type { Runtime } from "../base/runtime.ts";
import { Cli } from "./cli.ts";
import { runProgram } from "./program.ts";

/** Runs any command except `hook`, and returns its exit code. */
export function start(runtime: Runtime, args: readonly string[]): Promise<number> {
  const interrupted = new AbortController();
  // The first signal lets the command end at a point that it can continue from. A second one ends it at once.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.once(signal, () => interrupted.abort());
  return runProgram(new Cli(runtime, process, args, interrupted.signal));
}
