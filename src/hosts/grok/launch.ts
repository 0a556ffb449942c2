import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { IntercomError } from "../../base/errors.ts";
import { digest, newId } from "../../base/ids.ts";
import { field } from "../../base/loose.ts";
import { readTable } from "../../settings/toml-edit.ts";
import { freeServerName, readSaved, withParents } from "../common/saved.ts";
import { HOOK_SECONDS, hookCommand, SERVER_NAME_VARIABLE, serverCommand } from "../common/wiring.ts";
import type { Launch, LaunchRequest } from "../host.ts";
import { grokHome, sessionFolders } from "./home.ts";
import { MODEL_VARIABLE, SOCKET_FLAG } from "./leader.ts";

const TAKEN_FLAG = /^--(agent|leader-socket|no-leader)(=|$)/;
/** Grok cuts a tool's result at 20,000 bytes. A page of mail can have four bytes to a character. */
const RESULT_BYTES = "80000";

export function launchGrok(request: LaunchRequest): Launch {
  const { runtime, model, conversation, resumeFrom, args } = request;
  const taken = args.find((arg) => TAKEN_FLAG.test(arg));
  if (taken !== undefined) {
    throw new IntercomError("invalid_input", `A Grok worker can't take ${taken}: Intercom needs that to reach it.`, {
      hint: "Leave it out. A role's instructions can hold the text of an agent file.",
    });
  }
  const serverName = freeServerName(savedServers(request));
  // Grok refuses to start anew under an id that it has seen, even if that conversation was never prompted.
  const exists = resumeFrom !== null || sessionFolders(grokHome(runtime), conversation ?? "").length > 0;
  const isLimited = runtime.env.GROK_MAX_MCP_OUTPUT_BYTES ?? runtime.env.MAX_MCP_OUTPUT_BYTES;
  return {
    args: [
      ...["--leader", SOCKET_FLAG, request.daemonSocket()],
      ...["--agent", writeAgentFile(request, serverName)],
      ...(conversation ? [exists ? "--resume" : "--session-id", conversation] : []),
      ...args,
    ],
    env: {
      [SERVER_NAME_VARIABLE]: serverName,
      // With a leader, `--model` is saved as the user's default. So the adapter sets it, for this conversation alone.
      ...(model && { [MODEL_VARIABLE]: model }),
      ...(!isLimited && { GROK_MAX_MCP_OUTPUT_BYTES: RESULT_BYTES }),
    },
  };
}

/** Only an agent file gives one launch a server and a hook. It is named by its content, so workers share it. */
function writeAgentFile({ runtime, stateDir }: LaunchRequest, serverName: string): string {
  const server = serverCommand(runtime, "grok");
  const hook = { type: "command", command: hookCommand(runtime, "grok"), timeout: HOOK_SECONDS };
  const text = [
    "---",
    "name: intercom",
    "description: An Intercom worker",
    `mcpServers: ${JSON.stringify([{ [serverName]: server }])}`,
    `hooks: ${JSON.stringify({ UserPromptSubmit: [{ hooks: [hook] }] })}`,
    "---",
    `Your Intercom tools are those of the MCP server ${serverName}, such as ${serverName}__intercom_report_work.`,
    "",
  ].join("\n");
  const path = join(stateDir, "agents", `grok-${digest(text).slice(0, 12)}.md`);
  const draft = `${path}.${newId("t")}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Another worker's Grok may be reading it.
  writeFileSync(draft, text, { mode: 0o600 });
  renameSync(draft, path);
  return path;
}

/** The user's servers and the project's, in Grok's own settings and in those of other agents that it reads. */
function savedServers({ runtime, cwd }: LaunchRequest): unknown[] {
  const folders = withParents(cwd);
  const own = [grokHome(runtime), ...folders.map((folder) => join(folder, ".grok"))].map((folder) =>
    readSaved(join(folder, "config.toml"), (file) => readTable(file, ["mcp_servers"])),
  );
  const borrowed = [
    join(runtime.home, ".claude.json"),
    ...[runtime.home, ...folders].map((folder) => join(folder, ".cursor", "mcp.json")),
    ...folders.map((folder) => join(folder, ".mcp.json")),
  ];
  return [...own, ...borrowed.map((path) => field(readSaved(path), "mcpServers"))];
}
