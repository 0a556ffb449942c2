import { join } from "node:path";
import { field } from "../../base/loose.ts";
import type { Runtime } from "../../base/runtime.ts";
import { readJson } from "../../settings/json-edit.ts";
import { readSettings } from "../../settings/settings-file.ts";
import { claudeHome } from "./home.ts";

/** Names the settings file that turns all hooks off. Of the files that have the key, the most local one decides. */
export function claudeObstacle(runtime: Runtime, cwd: string): string | undefined {
  const project = ["settings.local.json", "settings.json"].map((name) => join(cwd, ".claude", name));
  const deciding = [...project, join(claudeHome(runtime), "settings.json")]
    .map((path) => ({ path, disabled: disablesHooks(path) }))
    .find(({ disabled }) => disabled !== undefined);
  return deciding?.disabled === true
    ? `${deciding.path} sets disableAllHooks, and Claude Code gets its mail through hooks.`
    : undefined;
}

function disablesHooks(path: string): unknown {
  try {
    return field(readJson(readSettings(path), [], "object"), "disableAllHooks");
  } catch {
    // Claude Code takes nothing from a file that it can't read.
    return undefined;
  }
}
