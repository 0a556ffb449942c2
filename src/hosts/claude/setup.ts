import { join } from "node:path";
import { readJson, removeJson, setJson } from "../../settings/json-edit.ts";
import type { Part } from "../../settings/part.ts";
import type { Source } from "../../settings/source.ts";
import { hooksPart } from "../common/hooks-part.ts";
import { skippedFileWarning } from "../common/saved.ts";
import { ownServer, skillPart } from "../common/setup-parts.ts";
import { SERVER_NAME } from "../common/wiring.ts";
import type { SetupPlan, WiringRequest } from "../host.ts";
import { claudeHome, claudeStatePath } from "./home.ts";
import { claudeHooks, claudeServer } from "./wiring.ts";

export function claudeSetup({ runtime }: WiringRequest): SetupPlan {
  const home = claudeHome(runtime);
  return {
    parts: [
      serverPart(claudeStatePath(runtime), claudeServer(runtime)),
      hooksPart(join(home, "settings.json"), claudeHooks(runtime)),
      skillPart(home),
    ],
    notes: () => ["Restart Claude Code."],
    warning: skippedFileWarning("Claude Code", join(home, "settings.json"), true),
  };
}

function serverPart(path: string, server: Record<string, unknown>): Part {
  const at = ["mcpServers", SERVER_NAME];
  const read = (source: Source): unknown => readJson(source, at, "object");
  return {
    path,
    what: "the MCP server",
    find: (source) => ownServer(read(source)),
    isTaken: (source) => read(source) !== undefined && !ownServer(read(source)),
    add: ({ text }) => Object.entries(server).reduce((left, [key, value]) => setJson(left, [...at, key], value), text),
    remove: ({ text }, keep) => removeJson(text, at, keep),
  };
}
