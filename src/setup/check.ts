import { existsSync } from "node:fs";
import { toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { oldPackageWarnings } from "../compat/package.ts";
import type { Agent } from "../hosts/registry.ts";
import type { Part } from "../settings/part.ts";
import { readSettings } from "../settings/settings-file.ts";
import { setupPlanOf } from "./plan.ts";

export interface SetupCheck {
  /** `absent` is no fault: only a coordinator needs the set-up. */
  readonly state: "ready" | "absent" | "outdated" | "broken";
  readonly detail: string;
  readonly hint?: string;
}

/** Reads an agent's settings, and says whether what they name would run. It changes nothing. */
export async function checkSetup(runtime: Runtime, agent: Agent): Promise<SetupCheck> {
  try {
    const [clash] = oldPackageWarnings(runtime, agent);
    if (clash) return { state: "broken", detail: clash };
    const { parts, warning } = await setupPlanOf(runtime, agent);
    const check = judge(parts.map(inspect), String(hint`Run ${step("setup", { target: agent })}.`));
    return check.state === "ready" && warning ? { state: "broken", detail: warning } : check;
  } catch (error) {
    const failure = toIntercomError(error);
    return { state: "broken", detail: failure.message, hint: failure.hint };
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
    if (!paths && !part.original) return { state: "broken", detail: `${part.path} lacks ${part.what}.`, hint };
  }
  const stale = parts.find(({ current }) => !current)?.part;
  if (!stale) return { state: "ready", detail: "Set up to coordinate." };
  return { state: "outdated", detail: `${stale.path} was set up by another Node or another Intercom.`, hint };
}
