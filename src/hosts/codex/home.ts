import { join, resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";

/** Where Codex keeps its files. It doesn't expand a `~` in the variable. */
export function codexHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.CODEX_HOME || join(home, ".codex"));
}
