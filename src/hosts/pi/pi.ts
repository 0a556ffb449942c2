import { packagePath } from "../../base/package.ts";
import type { AgentHost } from "../host.ts";
import { piConversation } from "./conversation.ts";
import { piFootprint } from "./footprint.ts";
import { piHome } from "./home.ts";

/** Pi runs Intercom inside itself, as the extension in `extension/`, which gives it both its tools and its mail. */
export const pi: AgentHost<"pi"> = {
  name: "pi",
  title: "Pi",
  variables: {
    conversation: "PI_SESSION_ID",
    session: ["PI_CODING_AGENT", "PI_SESSION_FILE", "PI_SESSION_ID"],
    profile: ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
  },
  home: {
    variable: "PI_CODING_AGENT_DIR",
    path: piHome,
    transcripts: "sessions",
    signs: ["settings.json", "auth.json"],
  },
  projectSettings: [".pi", ".agents"],
  launch: ({ name, model, conversation, resumeFrom, args }) => ({
    args: [
      ...["-e", packagePath("dist", "pi.js")],
      ...(resumeFrom ? ["--session", resumeFrom] : conversation ? ["--session-id", conversation] : []),
      ...(resumeFrom ? [] : ["--name", name]),
      ...(model ? ["--model", model] : []),
      ...args,
    ],
    env: { PI_PROGRAM_STATUS: "1" },
  }),
  conversation: piConversation,
  setup: async (request) => (await import("./setup.ts")).piSetup(request),
  footprint: piFootprint,
};
