// How Claude Code and Codex are told to run Intercom. A worker's launch and `intercom setup` give the very same
// definitions, because Claude Code runs equal hooks once, and Codex asks for a review of every new one.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../../base/limits.ts";
import { field, listOf } from "../../base/loose.ts";
import { cliScript } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { shellWord } from "../../base/text.ts";

export const SERVER_NAME = "intercom";

/** All that a launch pre-approves. */
export const WORKER_TOOLS = [
  "intercom_worker_status",
  "intercom_send",
  "intercom_ask",
  "intercom_reply",
  "intercom_inbox",
  "intercom_report_work",
  "intercom_report_handoff",
];

/** Shown while a hook of ours runs. It also tells our hooks from the user's, wherever Intercom was installed. */
export const HOOK_LABEL = "Intercom";

export interface HookGroup {
  readonly matcher?: string;
  readonly hooks: readonly Readonly<Record<string, unknown>>[];
}

export type Hooks = Readonly<Record<string, HookGroup>>;

/** Claude Code ends a background hook at its time-out. This is 23 days, about the most that its timers hold. */
const WAIT_SECONDS = 2_000_000;
const HOOK_SECONDS = 30;
/** Longer than any wait that a tool accepts. */
const TOOL_SECONDS = LIMITS.toolWaitSeconds + 60;

/** These tools cut their own results into pages. Codex's default limit could cut the middle out of a page. */
export const CODEX_TOOL_LIMITS: Readonly<Record<string, Readonly<Record<string, number>>>> = Object.fromEntries(
  ["intercom_ask", "intercom_inbox", "intercom_wait", "intercom_worker_status"].map((tool) => [
    tool,
    { output_token_limit: 20_000 },
  ]),
);

/** Codex gives an MCP server only the variables that are named. */
const CODEX_VARIABLES = [
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "HC_SESSION",
  "HC_SOCKET",
  "HC_TERMINAL_ID",
  "HC_TERMINAL_SOCKET",
  "INTERCOM_STATE_DIR",
  "INTERCOM_TOKEN",
  "PI_CODING_AGENT_DIR",
  "XDG_CONFIG_HOME",
  "XDG_RUNTIME_DIR",
  "XDG_STATE_HOME",
];

export function claudeServer({ execPath }: Runtime): Record<string, unknown> {
  return { type: "stdio", command: execPath, args: [cliScript(), "mcp"] };
}

export function codexServer({ execPath }: Runtime): Record<string, unknown> {
  return { command: execPath, args: [cliScript(), "mcp"], env_vars: CODEX_VARIABLES, tool_timeout_sec: TOOL_SECONDS };
}

/** A waiter ends when it delivers, and Esc fires no hook, so each prompt starts the next waiter. */
export function claudeHooks({ execPath }: Runtime): Hooks {
  const args = [cliScript(), "hook", "claude"];
  const hook = { type: "command", command: execPath, args, timeout: HOOK_SECONDS, statusMessage: HOOK_LABEL };
  const waiter = {
    ...hook,
    args: [...args, "--wait"],
    timeout: WAIT_SECONDS,
    asyncRewake: true,
    rewakeSummary: "Intercom mail",
    rewakeMessage: "Intercom mail has arrived.",
  };
  return {
    SessionStart: { hooks: [hook, waiter] },
    UserPromptSubmit: { hooks: [hook, waiter] },
    // A coordinator has no mailbox until one of these tools gives it the seat.
    PostToolUse: { matcher: `mcp__${SERVER_NAME}__.*`, hooks: [waiter] },
    Stop: { hooks: [hook, waiter] },
    StopFailure: { hooks: [hook] },
  };
}

export function codexHooks({ execPath }: Runtime): Hooks {
  const command = [execPath, cliScript(), "hook", "codex"].map(shellWord).join(" ");
  const hook = { type: "command", command, timeout: HOOK_SECONDS, statusMessage: HOOK_LABEL };
  // Intercom bounds its own mail. Codex's default limit would cut the middle out of a message.
  const carrier = { ...hook, additionalContextLimit: 0 };
  return {
    SessionStart: { hooks: [hook] },
    UserPromptSubmit: { hooks: [carrier] },
    PostToolUse: { hooks: [carrier] },
    Stop: { hooks: [hook] },
  };
}

/** The form that both agents' settings take, a list of groups for each event, with ours after `theirs`. */
export function hookSettings(hooks: Hooks, theirs: unknown = {}): object {
  const lists = Object.entries(hooks).map(([event, group]) => [event, [...listOf(field(theirs, event)), group]]);
  return { ...Object(theirs), ...Object.fromEntries(lists) };
}

/** Whether a settings file already holds exactly these hooks, as after `intercom setup`. */
export function hasHooks(path: string, hooks: Hooks): boolean {
  try {
    const found = field(JSON.parse(readFileSync(path, "utf8")), "hooks");
    return Object.entries(hooks).every(([event, group]) =>
      listOf(field(found, event)).some((other) => isDeepStrictEqual(other, group)),
    );
  } catch {
    // The agent gets no hooks from a file that is missing or isn't JSON.
    return false;
  }
}
