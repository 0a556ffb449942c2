import type { Runtime } from "../base/runtime.ts";

/** Runs the command that the arguments name, and returns its exit code. */
export async function main(runtime: Runtime, args: readonly string[]): Promise<number> {
  if (args.join(" ") === "remote --json") return (await import("./commands/remote.ts")).serveHome(runtime);
  // An agent waits for a hook after each tool call, so a hook doesn't load the rest of the command line.
  const isHook = args[0] === "hook" && !args.includes("--help") && !args.includes("-h");
  if (!isHook) return (await import("./start.ts")).start(runtime, args);
  const { runHook } = await import("../hook/hook.ts");
  const { exitCode, stdout, stderr } = await runHook(runtime, args.slice(1));
  if (stdout) process.stdout.write(stdout);
  if (stderr) process.stderr.write(stderr);
  return exitCode;
}
