import type { Runtime } from "../base/runtime.ts";
import { runHook } from "../hook/hook.ts";

/** Runs `intercom hook`, and returns its exit code. */
export async function main(runtime: Runtime, args: readonly string[]): Promise<number> {
  const { exitCode, stdout, stderr } = await runHook(runtime, args.slice(1));
  if (stdout) process.stdout.write(stdout);
  if (stderr) process.stderr.write(stderr);
  return exitCode;
}
