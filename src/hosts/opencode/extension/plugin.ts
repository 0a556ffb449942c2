// The OpenCode plugin. OpenCode calls every export of this file.
import { existsSync } from "node:fs";
import { cliScript } from "../../../base/package.ts";
import { currentRuntime } from "../../../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../../../ledger/place.ts";
import { socketPaths } from "../../../link/sockets.ts";
import { freeServerName } from "../../common/saved.ts";
import { SERVER_NAME, TOOL_SECONDS } from "../../common/wiring.ts";
import { type PluginOptions, SOCKET_VARIABLE } from "../protocol.ts";
import type { PluginHooks, PluginInput } from "./api.ts";
import { ServerLine } from "./server-line.ts";
import { OpenSession } from "./session.ts";

/** A worker can have the plugin from both its launch and the set-up. Only the first copy runs. */
const ACTIVE = "herdr-intercom.active";

export default async function intercom(input: PluginInput, { node }: PluginOptions): Promise<PluginHooks> {
  const runtime = currentRuntime({ cwd: input.directory });
  const stateDir = stateDirOf(runtime);
  const active = Symbol.for(`${ACTIVE} ${input.directory}`);
  const inHerdr = Boolean(runtime.env.HC_TERMINAL_ID);
  // Even outside herdr this OpenCode may open a worker's conversation, which a resume must know.
  if (Reflect.has(globalThis, active) || (!inHerdr && !existsSync(ledgerPath(stateDir)))) return {};
  Reflect.set(globalThis, active, true);

  let serverName = SERVER_NAME;
  const line = new ServerLine({
    onCommand: (command) => session.obey(command),
    onLost: () => restartIfFailed(input, serverName),
  });
  const session = new OpenSession(input, line, () => serverName);
  const hasScreen = /\btui[/\\]worker\b/.test(process.argv[1] ?? "");
  const [socket] = hasScreen ? socketPaths(runtime, stateDir) : [];
  if (socket) await line.listen(socket);
  return {
    async config(config) {
      serverName = freeServerName([config.mcp]);
      const server = {
        type: "local",
        command: [node, cliScript(), "mcp", "opencode"],
        environment: { [SOCKET_VARIABLE]: socket ?? "" },
        timeout: TOOL_SECONDS * 1000,
      };
      config.mcp = { ...config.mcp, [serverName]: server };
    },
    event: async ({ event }) => session.take(event.type, event.properties),
    "chat.message": (_input, { message, parts }) => session.admit(message, parts),
    "experimental.chat.system.transform": async ({ sessionID, model }) => session.noteModel(sessionID, model),
    async dispose() {
      Reflect.deleteProperty(globalThis, active);
      line.close();
    },
  };
}

/** OpenCode leaves a server that has crashed as it is. One that a person has switched off has another status. */
async function restartIfFailed({ client }: PluginInput, name: string): Promise<void> {
  const { data } = await client.mcp.status({});
  if (data?.[name]?.status === "failed") await client.mcp.connect({ path: { name } });
}
