import { existsSync } from "node:fs";
import { toIntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import type { Agent } from "../config/agents.ts";
import type { Part } from "../settings/part.ts";
import { readSettings } from "../settings/settings-file.ts";
import { partsOf } from "./parts.ts";
import { rivalNotes } from "./setup.ts";

export interface SetupCheck {
  /** `absent` is no fault: only a coordinator needs the set-up. */
  readonly state: "ready" | "absent" | "outdated" | "broken";
  readonly detail: string;
  readonly hint?: string;
}

/** Reads an agent's settings, and says whether what they name would run. It changes nothing. */
export function checkSetup(runtime: Runtime, agent: Agent): SetupCheck {
  try {
    const [rival] = agent === "pi" ? rivalNotes(runtime) : [];
    if (rival) return { state: "broken", detail: rival };
    return judge(partsOf(runtime, agent).map(inspect), `Run \`intercom setup ${agent}\`.`);
  } catch (error) {
    const { message, hint } = toIntercomError(error);
    return { state: "broken", detail: message, hint };
  }
}

interface Inspected {
  readonly part: Part;
  readonly paths: readonly string[] | undefined;
  readonly current: boolean;
}

function inspect(part: Part): Inspected {
  const file = readSettings(part.path);
  const paths = part.find(file);
  return { part, paths, current: paths !== undefined && part.add(file) === file.text };
}

function judge(parts: readonly Inspected[], hint: string): SetupCheck {
  if (parts.every(({ paths }) => !paths)) return { state: "absent", detail: "Not set up to coordinate.", hint };
  for (const { part, paths } of parts) {
    const lost = paths?.find((path) => !existsSync(path));
    if (lost) return { state: "broken", detail: `${part.path} names ${lost}, which no longer exists.`, hint };
    if (!paths && !part.wholeFile) return { state: "broken", detail: `${part.path} lacks ${part.what}.`, hint };
  }
  const stale = parts.find(({ current }) => !current)?.part;
  if (!stale) return { state: "ready", detail: "Set up to coordinate." };
  return { state: "outdated", detail: `${stale.path} was set up by another Node or another Intercom.`, hint };
}
