import { join, resolve } from "node:path";
import type { Runtime } from "../../base/runtime.ts";

/** Where Claude Code keeps its files. It doesn't expand a `~` in the variable. */
export function claudeHome({ env, home, cwd }: Runtime): string {
  return resolve(cwd, env.CLAUDE_CONFIG_DIR || join(home, ".claude"));
}

/** The file that holds the user's MCP servers, among much else. */
export function claudeStatePath(runtime: Runtime): string {
  return join(runtime.env.CLAUDE_CONFIG_DIR ? claudeHome(runtime) : runtime.home, ".claude.json");
}
