// pi-intercom's tools have the same names as Intercom's, so the two can't be installed in one Pi.
import type { Runtime } from "../base/runtime.ts";
import { piPackages, piSettingsPath } from "../hosts/pi/setup.ts";
import type { Agent } from "../hosts/registry.ts";
import { readSettings } from "../settings/settings-file.ts";

/** A sentence for each copy of pi-intercom that the agent's settings list. */
export function oldPackageWarnings(runtime: Runtime, agent: Agent): string[] {
  if (agent !== "pi") return [];
  return piPackages(readSettings(piSettingsPath(runtime)))
    .filter((entry) => /[:/\\]pi-intercom(\.git)?(@.*|\/)?$/.test(entry))
    .map((entry) => `pi-intercom is installed too, and has tools of the same names. Remove it: pi remove ${entry}`);
}
