// Where each agent keeps its files. A variable is read as its agent reads it: only Pi expands a leading `~`.
import { join, resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";

export function claudeHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.CLAUDE_CONFIG_DIR || join(home, ".claude"));
}

export function codexHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.CODEX_HOME || join(home, ".codex"));
}

export function piHome(runtime: Runtime): string {
  return piFolder(runtime, runtime.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}

/** The folder that the value of one of Pi's variables names. */
export function piFolder({ home, cwd }: Runtime, given: string): string {
  const expanded = given.replace(/^~(?=$|[/\\])/, () => home);
  return resolve(cwd, expanded);
}
