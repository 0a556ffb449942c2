import type { AgentHost } from "../host.ts";
import { opencodeConversation } from "./conversation.ts";
import { opencodeFootprint } from "./footprint.ts";
import { dataHome } from "./home.ts";
import { launchOpencode } from "./launch.ts";
import { SOCKET_VARIABLE } from "./protocol.ts";

/**
 * OpenCode loads the plugin in `extension/`, which has it start `intercom mcp`. The plugin runs in Bun, so it only
 * passes events and commands between OpenCode and that server, which steers.
 */
export const opencode: AgentHost<"opencode"> = {
  name: "opencode",
  title: "OpenCode",
  variables: {
    // It doesn't give its commands the conversation's id.
    session: ["OPENCODE", "OPENCODE_PID", "OPENCODE_PROCESS_ROLE", "OPENCODE_RUN_ID"],
    profile: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DB", "XDG_DATA_HOME"],
  },
  home: { variable: "XDG_DATA_HOME", path: dataHome, transcripts: "opencode", signs: ["opencode"] },
  projectSettings: [".opencode", "opencode.json", "opencode.jsonc", ".agents"],
  launch: launchOpencode,
  conversation: opencodeConversation,
  control: {
    // The plugin offers no connection where OpenCode has no screen.
    locate: ({ env }, agent) => ({ agent, isOneShot: !env[SOCKET_VARIABLE] }),
    connect: async (request) => (await import("./control.ts")).connectOpencode(request),
  },
  answersDialogs: true,
  setup: async (request) => (await import("./setup.ts")).opencodeSetup(request),
  footprint: opencodeFootprint,
};
