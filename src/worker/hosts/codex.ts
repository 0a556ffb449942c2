import { join } from "node:path";
import { field, listOf } from "../../base/loose.ts";
import type { Runtime } from "../../base/runtime.ts";
import { tomlValue } from "../../settings/toml-value.ts";
import { codexHome } from "./homes.ts";
import type { Entry, Host, RunState } from "./host.ts";
import { CODEX_TOOL_LIMITS, codexHooks, codexServer, hasHooks, SERVER_NAME, WORKER_TOOLS } from "./wiring.ts";

/** The prompt that wakes Codex. Its hook then adds the mail, or turns the prompt away if there is none. */
export const DOORBELL = "You have Intercom mail. If it doesn't follow, call intercom_inbox.";

/** After Esc, Codex takes nothing from its queue until a person has prompted it. */
const RUN_STATES = new Map<unknown, RunState>([
  ["task_started", "running"],
  ["task_complete", "ended"],
  ["turn_aborted", "paused"],
]);

export const codex: Host = {
  newConversation: () => null,

  launch({ runtime, model, conversation, resumeFrom, args }) {
    const resumed = resumeFrom && conversation ? [conversation] : [];
    const all = [
      ...resumed.map(() => "resume"),
      // The shared server would run the hooks and tools outside this terminal, with another one's variables.
      ...(args.includes("--no-daemon") ? [] : ["--no-daemon"]),
      ...overridesFor(runtime).flatMap(([key, value]) => ["-c", `${key}=${tomlValue(value)}`]),
      ...(model ? ["--model", model] : []),
      ...args,
      // Codex tells nobody its conversation's id before the first prompt.
      ...["--", ...resumed, DOORBELL],
    ];
    return { args: all, env: {} };
  },

  conversationOf([header]) {
    const id = header?.type === "session_meta" ? field(header.payload, "id") : undefined;
    return typeof id === "string" ? id : undefined;
  },

  progressOf(entries, receipt) {
    const isResult = (item: unknown): boolean =>
      field(item, "type") === "McpToolCall" &&
      field(item, "status") === "completed" &&
      textOf(field(field(item, "result"), "content")).includes(receipt);
    return { resultSaved: entries.map(itemOf).some(isResult), runEnded: (runOf(entries) ?? "running") !== "running" };
  },

  unproven: ["Codex has no hook for a `!` command or a slash command, so one typed during the commit is not held."],

  reading: {
    runOf,
    inputOf(entry) {
      if (field(entry.payload, "role") === "developer") return textOf(field(entry.payload, "content"));
      return field(itemOf(entry), "type") === "HookPrompt" ? textOf(field(itemOf(entry), "fragments")) : "";
    },
  },
};

/** Codex would run the hooks of `intercom setup` and ours both, and ask for a review of each. */
function overridesFor(runtime: Runtime): [key: string, value: unknown][] {
  const tools = Object.fromEntries(
    WORKER_TOOLS.map((tool) => [tool, { approval_mode: "approve", ...CODEX_TOOL_LIMITS[tool] }]),
  );
  const hooks = codexHooks(runtime);
  const missing = hasHooks(join(codexHome(runtime), "hooks.json"), hooks) ? [] : Object.entries(hooks);
  return [
    [
      `mcp_servers.${SERVER_NAME}`,
      { ...codexServer(runtime), enabled: true, required: true, startup_timeout_sec: 60, tools },
    ],
    ...missing.map(([event, group]): [string, unknown] => [`hooks.${event}`, [group]]),
  ];
}

function runOf(entries: readonly Entry[]): RunState | undefined {
  return entries.map(({ payload }) => RUN_STATES.get(field(payload, "type"))).findLast((state) => state !== undefined);
}

const itemOf = ({ payload }: Entry): unknown => field(payload, "item");

const textOf = (parts: unknown): string =>
  listOf(parts)
    .flatMap((part) => field(part, "text") ?? [])
    .join("\n");
