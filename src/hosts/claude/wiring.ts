import { cliScript } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import {
  HOOK_LABEL,
  HOOK_SECONDS,
  type Hooks,
  hookCommand,
  SERVER_NAME,
  serverCommand,
  TOOL_SECONDS,
} from "../common/wiring.ts";

/** Claude Code ends a background hook at its time-out. This is 23 days, about the most that its timers hold. */
const WAIT_SECONDS = 2_000_000;

/** Without `timeout`, Claude Code gives up on a call that has been silent for half an hour. */
export function claudeServer(runtime: Runtime): Record<string, unknown> {
  return { type: "stdio", ...serverCommand(runtime, "claude"), timeout: TOOL_SECONDS * 1000 };
}

/** How a hook's definition runs `intercom hook` with these arguments. */
export type HookForm = (runtime: Runtime, ...args: string[]) => object;

/** Grok runs these hooks too, and drops their `args`. With `exec`, no shell stays between the agent and its hook. */
const SHELL_FORM: HookForm = (runtime, ...args) => ({ command: `exec ${hookCommand(runtime, ...args)}` });

/** What the set-up of earlier versions wrote. */
export const ARGS_FORM: HookForm = ({ execPath }, ...args) => ({
  command: execPath,
  args: [cliScript(), "hook", ...args],
});

/** The hook for a permission waits for a person, while Claude Code shows its own dialog. */
export function claudeHooks(runtime: Runtime, form: HookForm = SHELL_FORM): Hooks {
  const permission = { ...hookOf(form(runtime, "claude")), timeout: WAIT_SECONDS };
  return { ...mailHooks(runtime, form), PermissionRequest: { hooks: [permission] } };
}

/**
 * Those that a worker can't do without. A waiter ends when it delivers, and Esc fires no hook, so each prompt starts
 * the next waiter.
 */
export function mailHooks(runtime: Runtime, form: HookForm = SHELL_FORM): Hooks {
  const hook = hookOf(form(runtime, "claude"));
  const waiter = {
    ...hookOf(form(runtime, "claude", "--wait")),
    timeout: WAIT_SECONDS,
    asyncRewake: true,
    rewakeSummary: "Intercom mail",
    rewakeMessage: "Intercom mail has arrived.",
  };
  return {
    SessionStart: { hooks: [hook, waiter] },
    UserPromptSubmit: { hooks: [hook, waiter] },
    // A leading agent has no mailbox until a call of one of these tools makes it the coordinator.
    PostToolUse: { matcher: `mcp__${SERVER_NAME}__.*`, hooks: [waiter] },
    Stop: { hooks: [hook, waiter] },
    StopFailure: { hooks: [hook] },
  };
}

function hookOf(command: object): Readonly<Record<string, unknown>> {
  return { type: "command", ...command, timeout: HOOK_SECONDS, statusMessage: HOOK_LABEL };
}
