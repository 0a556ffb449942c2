import type { AgentHost } from "../host.ts";
import { codexConversation } from "./conversation.ts";
import { codexFootprint } from "./footprint.ts";
import { codexHome } from "./home.ts";
import { codexHookProtocol } from "./hooks.ts";
import { codexServerSupport } from "./server.ts";

/** Codex gets its tools from `intercom mcp`, which also wakes it, and its mail in the replies of its hooks. */
export const codex: AgentHost<"codex"> = {
  name: "codex",
  title: "Codex",
  variables: {
    conversation: "CODEX_THREAD_ID",
    session: [
      "CODEX_CI",
      "CODEX_PERMISSION_PROFILE",
      "CODEX_SANDBOX",
      "CODEX_SANDBOX_NETWORK_DISABLED",
      "CODEX_SESSION_ID",
      "CODEX_THREAD_ID",
      "CODEX_TOOL_CALL_ID",
    ],
    profile: ["CODEX_HOME"],
  },
  home: { variable: "CODEX_HOME", path: codexHome, transcripts: "sessions", signs: ["config.toml", "auth.json"] },
  projectSettings: [".codex", ".agents"],
  launch: async (request) => (await import("./launch.ts")).launchCodex(request),
  conversation: codexConversation,
  hooks: codexHookProtocol,
  server: codexServerSupport,
  needsFolder: true,
  setup: async (request) => (await import("./setup.ts")).codexSetup(request),
  footprint: codexFootprint,
};
