#!/usr/bin/env node
import { currentRuntime } from "../base/runtime.ts";
import { runHook } from "../hook/hook.ts";

const args = process.argv.slice(2);

// An agent waits for a hook after each tool call, so a hook doesn't load the rest of the command line.
if (args[0] === "hook" && !args.includes("--help") && !args.includes("-h")) {
  const { exitCode, stdout, stderr } = await runHook(currentRuntime(), args.slice(1));
  if (stdout) process.stdout.write(stdout);
  if (stderr) process.stderr.write(stderr);
  process.exitCode = exitCode;
} else {
  process.exitCode = await (await import("./start.ts")).start(currentRuntime(), args);
}
