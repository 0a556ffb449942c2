// One lock for each repository, shared by all teams. It covers the build, the check and the move of a merge.
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";

/** A shorter wait is not worth a word. */
const QUIET_MS = 300;
/** A merge builds up to three times, each with a set-up and a check, and may then set up and check the target alone. */
const MOST_COMMANDS = 8;
const GIT_STEPS_MS = 600_000;

/** Waits for as long as the merge that holds the lock may take. It is not re-entrant. */
export async function withMergeLock<T>(context: Context, repository: string, work: () => Promise<T>): Promise<T> {
  const { ledger, client, signal } = context;
  const { workSettings } = await import("../project/settings.ts");
  const timeoutMs = MOST_COMMANDS * workSettings(context).checkTimeoutMs + GIT_STEPS_MS;
  const request = { name: lockName(repository), subject: `The repository ${repository}`, timeoutMs, signal };
  const notice = setTimeout(
    () => client.options.onProgress?.("Waiting for another merge in this repository."),
    QUIET_MS,
  );
  try {
    return await ledger.locks.hold(request, () => {
      clearTimeout(notice);
      return work();
    });
  } finally {
    clearTimeout(notice);
  }
}

/** What `read` gives while no command is merging in the repository. Undefined if one is. */
export function readUnlessMerging<T>({ ledger }: TeamScope, repository: string, read: () => T): T | undefined {
  const lock = ledger.locks.tryShare(lockName(repository));
  try {
    return lock && read();
  } finally {
    lock?.release();
  }
}

function lockName(repository: string): string {
  return `merge ${repository}`;
}
