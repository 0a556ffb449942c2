import { join } from "node:path";
import { readTable } from "../../settings/toml-edit.ts";
import { tomlValue } from "../../settings/toml-value.ts";
import { freeServerName, hasSavedHooks, readSaved, skippedFileWarning, withParents } from "../common/saved.ts";
import { WORKER_TOOLS } from "../common/wiring.ts";
import type { Launch, LaunchRequest } from "../host.ts";
import { codexHome } from "./home.ts";
import { WAKE_PROMPT } from "./hooks.ts";
import { CODEX_TOOL_LIMITS, codexHooks, codexServer } from "./wiring.ts";

export function launchCodex(request: LaunchRequest): Launch {
  const { model, conversation, resumeFrom, args } = request;
  const resumed = resumeFrom && conversation ? [conversation] : [];
  const all = [
    ...resumed.map(() => "resume"),
    // The shared server would run the hooks and tools outside this terminal, with another one's variables.
    ...(args.includes("--no-daemon") ? [] : ["--no-daemon"]),
    ...overridesFor(request).flatMap(([key, value]) => ["-c", `${key}=${tomlValue(value)}`]),
    ...(model ? ["--model", model] : []),
    ...args,
    // Codex tells nobody its conversation's id before the first prompt.
    ...["--", ...resumed, WAKE_PROMPT],
  ];
  return { args: all, env: {} };
}

/** Hooks that `intercom setup` has saved are left out, as Codex would run both copies and ask for a review of each. */
function overridesFor(request: LaunchRequest): [key: string, value: unknown][] {
  const { runtime } = request;
  const tools = Object.fromEntries(
    WORKER_TOOLS.map((tool) => [tool, { approval_mode: "approve", ...CODEX_TOOL_LIMITS[tool] }]),
  );
  const file = join(codexHome(runtime), "hooks.json");
  const saved = hasSavedHooks(file, runtime, codexHooks) && skippedFileWarning("Codex", file, false) === undefined;
  const missing = saved ? [] : Object.entries(codexHooks(runtime));
  return [
    [
      `mcp_servers.${freeServerName(savedServers(request))}`,
      { ...codexServer(request), enabled: true, required: true, startup_timeout_sec: 60, tools },
    ],
    ...missing.map(([event, group]): [string, unknown] => [`hooks.${event}`, [group]]),
  ];
}

/** The user's servers, and the project's. */
function savedServers({ runtime, cwd }: LaunchRequest): unknown[] {
  const folders = [codexHome(runtime), ...withParents(cwd).map((folder) => join(folder, ".codex"))];
  return folders.map((folder) => readSaved(join(folder, "config.toml"), (file) => readTable(file, ["mcp_servers"])));
}
