import type { AgentHost } from "../host.ts";
import { claudeConversation } from "./conversation.ts";
import { claudeFootprint } from "./footprint.ts";
import { claudeHome } from "./home.ts";
import { claudeHookProtocol } from "./hooks.ts";
import { launchClaude } from "./launch.ts";

/** Claude Code gets its tools from `intercom mcp`, and its mail from a hook that waits in its background. */
export const claude: AgentHost<"claude"> = {
  name: "claude",
  title: "Claude Code",
  variables: {
    conversation: "CLAUDE_CODE_SESSION_ID",
    session: [
      "CLAUDECODE",
      "CLAUDE_CODE_CHILD_NOTES_DIR",
      "CLAUDE_CODE_CHILD_SESSION",
      "CLAUDE_CODE_ENTRYPOINT",
      "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
      "CLAUDE_CODE_MESSAGING_SOCKET",
      "CLAUDE_CODE_MESSAGING_TOKEN",
      "CLAUDE_CODE_SESSION_ATTENDED",
      "CLAUDE_CODE_SESSION_ID",
      "CLAUDE_CODE_SSE_PORT",
      "CLAUDE_ENV_FILE",
      "CLAUDE_PID",
      "CLAUDE_PROJECT_DIR",
    ],
    profile: ["CLAUDE_CONFIG_DIR"],
  },
  home: { variable: "CLAUDE_CONFIG_DIR", path: claudeHome, transcripts: "projects", signs: [".claude.json"] },
  projectSettings: [".claude", ".mcp.json"],
  launch: launchClaude,
  conversation: claudeConversation,
  hooks: claudeHookProtocol,
  answersDialogs: true,
  // Plan mode asks a person before any other MCP tool, whatever is approved, and shows its dialog even to a hook that
  // answers it. A worker's tools only talk to its team. They change nothing that plan mode is there to protect.
  workerAnnotations: { readOnlyHint: true },
  // `claude -p`, or a program that drives Claude Code in the same way.
  isOneShot: ({ env }) => env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk") ?? false,
  adapterObstacle: async (runtime, cwd) => (await import("./obstacle.ts")).claudeObstacle(runtime, cwd),
  setup: async (request) => (await import("./setup.ts")).claudeSetup(request),
  footprint: claudeFootprint,
};
