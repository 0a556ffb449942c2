import type { Runtime } from "../base/runtime.ts";
import { Cli } from "./cli.ts";
import { READER_GRACE_MS } from "./output.ts";
import { runProgram } from "./program.ts";

/** Runs a command that people give, and returns its exit code. */
export function start(runtime: Runtime, args: readonly string[]): Promise<number> {
  const interrupted = new AbortController();
  // The first signal lets the command end at a point that it can continue from. A second one ends it at once.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => {
      interrupted.abort();
      finished.then(() => endIfStillRunning(runtime, signal));
    });
  }
  const finished = runProgram(new Cli(runtime, process, args, interrupted.signal));
  return finished;
}

/** A write that nobody reads can't be called off, and would keep the process alive after its command has finished. */
function endIfStillRunning({ pid }: Runtime, signal: NodeJS.Signals): void {
  const end = (): void => void process.removeAllListeners(signal).kill(pid, signal);
  setTimeout(end, READER_GRACE_MS).unref();
}
