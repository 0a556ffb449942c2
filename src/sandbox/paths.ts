import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { cliScript } from "../base/package.ts";
import type { Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import type { Sandbox } from "./types.ts";

/** A path in the sandbox's private folder, which is removed when the sandbox closes. */
export function privatePath({ root }: Sandbox, name: string): string {
  return join(dirname(root), name);
}

/** Returns a `PATH` on which `intercom` is this copy, run by this Node, whether or not it is installed. */
export function pathWithIntercom(sandbox: Sandbox, { execPath, env }: Runtime): string {
  const folder = privatePath(sandbox, "bin");
  mkdirSync(folder);
  const script = `#!/bin/sh\nexec ${shellWord(execPath)} ${shellWord(cliScript())} "$@"\n`;
  writeFileSync(join(folder, "intercom"), script, { mode: 0o700 });
  return [folder, env.PATH || "/usr/bin:/bin"].join(delimiter);
}
