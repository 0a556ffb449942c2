// The Pi extension. Nothing is registered while Pi loads it, as Pi exits on a duplicate tool name at that point.
import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { failureText, toIntercomError } from "../../../base/errors.ts";
import { currentRuntime, type Runtime } from "../../../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../../../ledger/place.ts";

/** Set on the process while an adapter runs, so that a second copy of the extension, or an embedded conversation, starts none. */
const ACTIVE = Symbol.for("herdr-intercom.active");

export default function intercom(pi: ExtensionAPI): void {
  pi.on("session_start", async ({ reason }, ctx) => {
    if (Reflect.has(globalThis, ACTIVE)) return;
    Reflect.set(globalThis, ACTIVE, true);
    pi.on("session_shutdown", () => void Reflect.deleteProperty(globalThis, ACTIVE));
    await start(pi, ctx, currentRuntime({ cwd: ctx.cwd }), reason === "reload");
  });
}

async function start(pi: ExtensionAPI, ctx: ExtensionContext, runtime: Runtime, reloaded: boolean): Promise<void> {
  const inHerdr = Boolean(runtime.env.HC_TERMINAL_ID);
  // Even outside herdr this Pi may have opened a worker's conversation, which a resume must know.
  if (!inHerdr && !existsSync(ledgerPath(stateDirOf(runtime)))) return;
  try {
    const { startAdapter } = await import("./adapter.ts");
    await startAdapter(pi, ctx, { runtime, inHerdr, reloaded });
  } catch (error) {
    if (inHerdr) ctx.ui.notify(`Intercom is off. ${failureText(toIntercomError(error))}`, "warning");
  }
}
