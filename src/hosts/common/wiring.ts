// How an agent is told to run Intercom's MCP server and hooks. A worker's launch and `intercom setup` must give the
// very same definitions, because Claude Code runs equal hooks once, and Codex asks for a review of every new one.
import { LIMITS } from "../../base/limits.ts";
import { field, listOf } from "../../base/loose.ts";
import { cliScript } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { shellWord } from "../../base/shell-word.ts";

export const SERVER_NAME = "intercom";
/** Tells a worker's server the name that its launch gave it. */
export const SERVER_NAME_VARIABLE = "INTERCOM_SERVER_NAME";

export function serverNameOf({ env }: Runtime): string {
  return env[SERVER_NAME_VARIABLE] ?? SERVER_NAME;
}

/** The program and arguments that run `intercom mcp` for this agent. */
export function serverCommand({ execPath }: Runtime, agent: string): { command: string; args: string[] } {
  return { command: execPath, args: [cliScript(), "mcp", agent] };
}

/** A shell's line that runs `intercom hook`. */
export function hookCommand({ execPath }: Runtime, ...args: string[]): string {
  return [execPath, cliScript(), "hook", ...args].map(shellWord).join(" ");
}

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

/** Shown while a hook of ours runs. */
export const HOOK_LABEL = "Intercom";

export interface HookGroup {
  readonly matcher?: string;
  readonly hooks: readonly Readonly<Record<string, unknown>>[];
}

export type Hooks = Readonly<Record<string, HookGroup>>;

export const HOOK_SECONDS = 30;
/** How long an agent should wait for a tool: longer than any wait that a tool accepts. */
export const TOOL_SECONDS = LIMITS.toolWaitSeconds + 60;

/** Hooks as a settings file holds them: a list of groups for each event, with ours after `theirs`. */
export function hookSettings(hooks: Hooks, theirs: unknown = {}): object {
  const lists = Object.entries(hooks).map(([event, group]) => [event, [...listOf(field(theirs, event)), group]]);
  return { ...Object(theirs), ...Object.fromEntries(lists) };
}
