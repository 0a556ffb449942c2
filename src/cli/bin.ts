#!/usr/bin/env node
// The `intercom` command. Compiling Intercom takes longer than running most commands, so this loads a bundle
// of main.ts or hook-main.ts through V8's code cache.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";
import { currentRuntime } from "../base/runtime.ts";
import { codeCacheFor } from "./code-cache.ts";
import type { main } from "./main.ts";

/** The bundles' digest, put here by scripts/bundle.ts. */
declare const BUILD: string;

/** Most commands import these and never use them, so each is loaded at its first use. */
const SLOW_TO_LOAD = [
  "node:child_process",
  "node:crypto",
  "node:fs/promises",
  "node:module",
  "node:os",
  "node:timers/promises",
];

const runtime = currentRuntime();
const args = process.argv.slice(2);
const bundle = args[0] === "hook" && !args.includes("--help") && !args.includes("-h") ? "hook" : "command";
const filename = fileURLToPath(new URL(`${bundle}.js`, import.meta.url));
const cache = codeCacheFor(runtime, args, `${BUILD} ${bundle}`);
const cachedData = cache?.read();
const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
const program: { main: typeof main } = script.runInThisContext()(requireLazily, import.meta.url);

// Node exits when nothing is left to wait for, even if the command never finished. That must not look like success.
process.exitCode = 1;
program.main(runtime, args).then((exitCode) => {
  process.exitCode = exitCode;
  // The cache is written last, so that it holds every function that the command has run.
  if (exitCode === 0 && (!cachedData || script.cachedDataRejected)) cache?.write(() => script.createCachedData());
});

function requireLazily(name: string): object {
  const load = (): object =>
    process.getBuiltinModule(name) ?? process.getBuiltinModule("node:module").createRequire(filename)(name);
  if (!SLOW_TO_LOAD.includes(name)) return load();
  // The bundle's `await import()` copies a module by its keys.
  return new Proxy({}, { get: (_, key) => Reflect.get(load(), key), ownKeys: () => Object.keys(load()) });
}
