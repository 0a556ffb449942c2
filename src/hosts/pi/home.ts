import { resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";

/** Where Pi keeps its files. */
export function piHome(runtime: Runtime): string {
  return piFolder(runtime, runtime.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}

/** The folder that the value of one of Pi's variables names. Pi expands a leading `~`. */
export function piFolder({ home, cwd }: Runtime, given: string): string {
  const expanded = given.replace(/^~(?=$|[/\\])/, () => home);
  return resolve(cwd, expanded);
}
