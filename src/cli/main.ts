#!/usr/bin/env node
import { currentRuntime } from "../base/runtime.ts";
import { Cli } from "./cli.ts";
import { runProgram } from "./program.ts";

const interrupted = new AbortController();
// The first signal lets the command end at a point that it can continue from. A second one ends it at once.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.once(signal, () => interrupted.abort());

const cli = new Cli(currentRuntime(), process, process.argv.slice(2), interrupted.signal);
process.exitCode = await runProgram(cli);
