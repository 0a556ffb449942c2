// A worker on another machine, by what that machine last showed of it.

import { elapsedSince } from "../base/clock.ts";
import type { Runtime } from "../base/runtime.ts";
import { formatAge } from "../base/text.ts";
import type { Worktree } from "../git/types.ts";
import type { RemoteWorker, Seen } from "../ledger/remote.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { Worker } from "../ledger/workers.ts";

/** A wait asks each machine twice as often as this, so an older answer means that it is silent or nobody asks. */
const TRUSTED_MS = 60_000;

/** Why the machine's last answer says nothing of the present. Undefined while it does. */
export function whyUnheard(runtime: Runtime, { machine, name, heard, trouble }: RemoteWorker): string | undefined {
  if (machine === VIA_HOME) return "It runs on another machine.";
  if (trouble) return trouble.text;
  const ageMs = heard ? elapsedSince(runtime, heard) : 0;
  return ageMs < TRUSTED_MS ? undefined : `${name} has not been heard from for ${formatAge(ageMs)}.`;
}

/** Undefined for a worker of this machine, and for one of which nothing current is known. */
export function seenNow(runtime: Runtime, { remote }: Worker): Seen | undefined {
  return remote?.seen && whyUnheard(runtime, remote) === undefined ? remote.seen : undefined;
}

/** Wherever it lies. Only `worker.worktree` may be given to git or the file system. */
export function worktreeOf({ worktree, remote }: Pick<Worker, "worktree" | "remote">): Worktree | null {
  if (!remote?.seen?.worktree) return worktree;
  const { home: _home, ...there } = remote.seen.worktree;
  return there;
}

/** For a result: `machine` is there only for a worker on another one. */
export function machineField({ remote }: Pick<Worker, "remote">): { machine?: string } {
  return remote ? { machine: remote.name } : {};
}

/** A path of the worker's, with the machine that it lies on. */
export function pathOn({ remote }: Pick<Worker, "remote">, path: string): string {
  return remote ? `${remote.name}:${path}` : path;
}
