import { elapsedSince, type Moment, thisMoment } from "../base/clock.ts";
import type { Runtime } from "../base/runtime.ts";
import { identifySelf, livenessOf, type ProcessIdentity } from "../process/identity.ts";

/** A process's claim on a row. It ends when that process does, so a crash never leaves a row claimed. */
export interface ProcessClaim extends Moment {
  readonly process: ProcessIdentity;
  /** Null means that the claim lasts as long as the process. */
  readonly untilMs: number | null;
  /** On an agent's claim on mail: a tool has returned that mail, so no later call needs to make way for it. */
  readonly inResult?: true;
  /** Its real holder is on another machine, so it lasts until `untilMs` whatever becomes of `process`. */
  readonly isRemote?: true;
}

/** How long a claim without an end counts when we can't tell whether its process is alive. */
const UNSEEN_HOLDER_MS = 60_000;

export function newClaim(
  runtime: Runtime,
  options: Partial<Pick<ProcessClaim, "process" | "untilMs">> = {},
): ProcessClaim {
  return {
    process: options.process ?? identifySelf(runtime),
    ...thisMoment(runtime),
    untilMs: options.untilMs ?? null,
  };
}

export function isClaimLive(runtime: Runtime, claim: ProcessClaim | null): boolean {
  if (claim === null) return false;
  const ageMs = elapsedSince(runtime, claim);
  if (claim.untilMs !== null && ageMs >= claim.untilMs - claim.sinceMs) return false;
  if (claim.isRemote) return true;
  const liveness = livenessOf(runtime, claim.process);
  if (liveness !== "unknown") return liveness === "alive";
  return claim.untilMs !== null || ageMs < UNSEEN_HOLDER_MS;
}
