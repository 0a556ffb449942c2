import { IntercomError } from "../base/errors.ts";
import type { Hint } from "../base/next-step.ts";
import type { LockHolder } from "../process/lock-holders.ts";

/** The error for a lock that stayed taken. `advice` is for when no holder is known to be suspended. */
export function busy(message: string, holders: readonly LockHolder[], advice: Hint | string): IntercomError {
  const named = holders.map(
    ({ pid, command, suspended }) =>
      ` Process ${pid} (${command}) ${suspended ? "is suspended, and " : ""}holds the lock.`,
  );
  const pids = holders.flatMap(({ pid, suspended }) => (suspended ? pid : [])).join(" ");
  const wake = `Let it go on, with \`fg\` in its terminal or \`kill -CONT ${pids}\`, then give this command again.`;
  return new IntercomError("busy", message + named.join(""), {
    hint: pids ? wake : advice,
    details: holders.length > 0 ? { holders } : undefined,
  });
}

export function keptLocked(path: string, holders: readonly LockHolder[]): IntercomError {
  const advice = "Try again. If it lasts, look for a suspended Intercom command.";
  return busy(`Another process has kept the ledger ${path} locked.`, holders, advice);
}
