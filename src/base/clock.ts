// The wall clock can be set at any time. A deadline within one process therefore uses `monotonicMs()`, and a
// time from which other processes measure is stored as a `Moment`.
import type { Runtime } from "./runtime.ts";

/** One instant, on both of the machine's clocks. */
export interface Moment {
  /** On the wall clock. */
  readonly sinceMs: number;
  /** On the clock of `Runtime.steadyNow`. It is missing where only the wall clock was stored. */
  readonly steadyMs?: number;
}

export function thisMoment(runtime: Runtime): Moment {
  return { sinceMs: runtime.now(), steadyMs: runtime.steadyNow() };
}

/**
 * The milliseconds since `moment`. A moment can seem to lie ahead, after a reboot or if it has only the wall clock.
 * It then counts as equally far in the past, so that nothing waits for a clock to catch up.
 */
export function elapsedSince(runtime: Runtime, { sinceMs, steadyMs }: Moment): number {
  return Math.abs(steadyMs === undefined ? runtime.now() - sinceMs : runtime.steadyNow() - steadyMs);
}

/** The earliest timestamp that anything written since `moment` can bear, if the wall clock has been set back. */
export function earliestStampSince(runtime: Runtime, moment: Moment): number {
  return Math.min(moment.sinceMs, runtime.now() - elapsedSince(runtime, moment));
}

/** The clock for deadlines inside one process. `performance.now()` would make every command load Node's perf_hooks. */
export function monotonicMs(): number {
  return process.uptime() * 1000;
}
