import { join } from "node:path";
import { shellWord } from "../../base/shell-word.ts";
import { setKeys } from "../../settings/toml-edit.ts";
import { skillPart, tomlServerPart } from "../common/setup-parts.ts";
import { serverCommand } from "../common/wiring.ts";
import type { SetupPlan, SetupRequest } from "../host.ts";
import { grokHome } from "./home.ts";
import { SOCKET_FLAG } from "./leader.ts";

export function grokSetup({ runtime, socketFolder }: SetupRequest): SetupPlan {
  const home = grokHome(runtime);
  const server = serverCommand(runtime, "grok");
  const start = (): string => `grok --leader ${SOCKET_FLAG} ${shellWord(socketFolder())}/agent.$$.sock`;
  return {
    parts: [tomlServerPart(join(home, "config.toml"), (source, at) => setKeys(source, at, server)), skillPart(home)],
    notes: () => [
      `Start a coordinator with \`${start()}\`: only a Grok with a leader process of its own can be woken.`,
    ],
  };
}
