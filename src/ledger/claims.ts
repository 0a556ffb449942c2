import type { Runtime } from "../base/runtime.ts";
import { identifySelf, livenessOf, type ProcessIdentity } from "../process/identity.ts";

/** A process's hold on a row. It lapses with that process, so a crash never leaves anything held. */
export interface ProcessClaim {
  readonly process: ProcessIdentity;
  readonly sinceMs: number;
  /** Null lasts as long as the process. */
  readonly untilMs: number | null;
}

/** How long an open-ended hold is honoured when its process can't be seen from here. */
const UNSEEN_HOLDER_MS = 60_000;

export function newClaim(
  runtime: Runtime,
  options: Partial<Pick<ProcessClaim, "process" | "untilMs">> = {},
): ProcessClaim {
  return {
    process: options.process ?? identifySelf(runtime),
    sinceMs: runtime.now(),
    untilMs: options.untilMs ?? null,
  };
}

export function isClaimLive(runtime: Runtime, hold: ProcessClaim | null): boolean {
  if (hold === null || (hold.untilMs !== null && hold.untilMs <= runtime.now())) return false;
  const liveness = livenessOf(runtime, hold.process);
  if (liveness !== "unknown") return liveness === "alive";
  return runtime.now() < (hold.untilMs ?? hold.sinceMs + UNSEEN_HOLDER_MS);
}
