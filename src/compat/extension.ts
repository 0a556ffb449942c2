import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { step } from "../base/next-step.ts";

/**
 * What to tell the user if pi-intercom's extension is loaded in this Pi, as its tools have the same names as
 * Intercom's. Ask before any of Intercom's is registered.
 */
export function oldExtensionWarning(pi: ExtensionAPI, isWorker: boolean): string | undefined {
  const path = pi.getAllTools().find(({ name }) => name === "intercom_send")?.sourceInfo.path;
  if (path === undefined) return undefined;
  const effect = isWorker ? "This worker uses Intercom's." : "Intercom is off.";
  return `pi-intercom (${path}) has tools of the same names as Intercom's. ${effect} Find it with \`pi list\`, remove it with \`pi remove\`, then give /reload. ${step("import")} keeps its workers.`;
}
