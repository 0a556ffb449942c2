import type { Runtime } from "../base/runtime.ts";

/** Runs any command except a hook, and returns its exit code. */
export async function main(runtime: Runtime, args: readonly string[]): Promise<number> {
  if (args.join(" ") === "remote --json") return (await import("./commands/remote.ts")).serveHome(runtime);
  return (await import("./start.ts")).start(runtime, args);
}
