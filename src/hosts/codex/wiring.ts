import type { Runtime } from "../../base/runtime.ts";
import { HOOK_LABEL, HOOK_SECONDS, type Hooks, hookCommand, serverCommand, TOOL_SECONDS } from "../common/wiring.ts";
import type { WiringRequest } from "../host.ts";

/** These tools cut their own results into pages. Codex's default limit could cut the middle out of a page. */
export const CODEX_TOOL_LIMITS: Readonly<Record<string, Readonly<Record<string, number>>>> = Object.fromEntries(
  ["intercom_ask", "intercom_inbox", "intercom_wait", "intercom_worker_status"].map((tool) => [
    tool,
    { output_token_limit: 20_000 },
  ]),
);

/** Codex gives an MCP server only the variables that are named. */
const SERVER_VARIABLES = [
  "HC_SESSION",
  "HC_SOCKET",
  "HC_TERMINAL_ID",
  "HC_TERMINAL_SOCKET",
  "INTERCOM_STATE_DIR",
  "INTERCOM_TOKEN",
  "XDG_CONFIG_HOME",
  "XDG_RUNTIME_DIR",
  "XDG_STATE_HOME",
];

/** Without these, the workers that a coordinator starts behind a proxy could not reach their models. */
const PROXY_VARIABLES = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  "NODE_EXTRA_CA_CERTS",
  "NODE_USE_ENV_PROXY",
  "SSL_CERT_DIR",
  "SSL_CERT_FILE",
];

export function codexServer({ runtime, profileVariables }: WiringRequest): Record<string, unknown> {
  return {
    ...serverCommand(runtime, "codex"),
    env_vars: [...SERVER_VARIABLES, ...PROXY_VARIABLES, ...profileVariables].sort(),
    tool_timeout_sec: TOOL_SECONDS,
  };
}

export function codexHooks(runtime: Runtime): Hooks {
  const command = hookCommand(runtime, "codex");
  const hook = { type: "command", command, timeout: HOOK_SECONDS, statusMessage: HOOK_LABEL };
  // Intercom bounds its own mail. Codex's default limit would cut the middle out of a message.
  const withMail = { ...hook, additionalContextLimit: 0 };
  return {
    SessionStart: { hooks: [hook] },
    UserPromptSubmit: { hooks: [withMail] },
    PostToolUse: { hooks: [withMail] },
    Stop: { hooks: [hook] },
  };
}
