import { join } from "node:path";
import { field } from "../../base/loose.ts";
import type { Part } from "../../settings/part.ts";
import { readTable, setKeys } from "../../settings/toml-edit.ts";
import { hooksPart } from "../common/hooks-part.ts";
import { skippedFileWarning } from "../common/saved.ts";
import { skillPart, tomlServerPart } from "../common/setup-parts.ts";
import type { SetupPlan, WiringRequest } from "../host.ts";
import { codexHome } from "./home.ts";
import { CODEX_TOOL_LIMITS, codexHooks, codexServer } from "./wiring.ts";

export function codexSetup(request: WiringRequest): SetupPlan {
  const home = codexHome(request.runtime);
  return {
    parts: [
      serverPart(join(home, "config.toml"), codexServer(request)),
      hooksPart(join(home, "hooks.json"), codexHooks(request.runtime)),
      skillPart(home),
    ],
    notes: () => [
      "Start a coordinator with `codex --no-daemon`: Codex's shared server can't tell which terminal is calling.",
      "Codex will ask you to review the new hooks, once.",
    ],
    warning: skippedFileWarning("Codex", join(home, "hooks.json"), false),
  };
}

function serverPart(path: string, server: Record<string, unknown>): Part {
  return tomlServerPart(path, (source, at) => {
    // The user may have added variables that their workers need, and those stay.
    const variables = [field(readTable(source, at), "env_vars") ?? [], server.env_vars].flat();
    return Object.entries(CODEX_TOOL_LIMITS).reduce(
      (text, [tool, limits]) => setKeys({ path, text }, [...at, "tools", tool], limits),
      setKeys(source, at, { ...server, env_vars: [...new Set(variables)] }),
    );
  });
}
