import type { AgentHost } from "../host.ts";
import { grokConversation } from "./conversation.ts";
import { grokFootprint } from "./footprint.ts";
import { grokHome } from "./home.ts";
import { grokHookProtocol } from "./hooks.ts";
import { grokLeader, locateGrok } from "./leader.ts";

/** Grok gets its tools from `intercom mcp`, which steers it as a second client of its leader process. */
export const grok: AgentHost<"grok"> = {
  name: "grok",
  title: "Grok",
  variables: {
    conversation: "GROK_SESSION_ID",
    session: ["GROK_AGENT", "GROK_HOOK_EVENT", "GROK_LEADER_SOCKET", "GROK_SESSION_ID"],
    profile: ["GROK_HOME"],
  },
  home: { variable: "GROK_HOME", path: grokHome, transcripts: "sessions", signs: ["config.toml", "auth.json"] },
  // It also takes hooks and servers from the settings of other agents.
  projectSettings: [".grok", ".agents", ".claude", ".cursor", ".mcp.json"],
  launch: async (request) => (await import("./launch.ts")).launchGrok(request),
  conversation: grokConversation,
  hooks: grokHookProtocol,
  startedHook: ({ env }) => env.GROK_HOOK_EVENT !== undefined,
  control: {
    // Its shells have both variables, and an agent that runs in one passes them on to its own servers.
    startedServer: ({ env }) => env.GROK_SESSION_ID !== undefined && env.GROK_AGENT === undefined,
    locate: locateGrok,
    connect: async (request) => (await import("./control.ts")).connectGrok(request),
    // It cuts a message in the middle of a turn at about 25,000 characters.
    mailBytes: 20_000,
  },
  daemon: grokLeader,
  answersDialogs: true,
  setup: async (request) => (await import("./setup.ts")).grokSetup(request),
  footprint: grokFootprint,
};
