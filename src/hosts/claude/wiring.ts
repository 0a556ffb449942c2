import { cliScript } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { HOOK_LABEL, HOOK_SECONDS, type Hooks, SERVER_NAME, TOOL_SECONDS } from "../common/wiring.ts";

/** Claude Code ends a background hook at its time-out. This is 23 days, about the most that its timers hold. */
const WAIT_SECONDS = 2_000_000;

/** Without `timeout`, Claude Code gives up on a call that has been silent for half an hour. */
export function claudeServer({ execPath }: Runtime): Record<string, unknown> {
  return { type: "stdio", command: execPath, args: [cliScript(), "mcp", "claude"], timeout: TOOL_SECONDS * 1000 };
}

/** The hook for a permission waits for a person, while Claude Code shows its own dialog. */
export function claudeHooks(runtime: Runtime): Hooks {
  return { ...mailHooks(runtime), PermissionRequest: { hooks: [{ ...hookOf(runtime), timeout: WAIT_SECONDS }] } };
}

/**
 * Those that a worker can't do without. A waiter ends when it delivers, and Esc fires no hook, so each prompt starts
 * the next waiter.
 */
export function mailHooks(runtime: Runtime): Hooks {
  const hook = hookOf(runtime);
  const waiter = {
    ...hook,
    args: [...hook.args, "--wait"],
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

function hookOf({ execPath }: Runtime): Readonly<Record<string, unknown>> & { readonly args: readonly string[] } {
  const args = [cliScript(), "hook", "claude"];
  return { type: "command", command: execPath, args, timeout: HOOK_SECONDS, statusMessage: HOOK_LABEL };
}
