import type { Context } from "../team/context.ts";
import { repositoryOf } from "./tree.ts";

/** An older Intercom holds the lock for a whole checkout. */
const LOCK_WAIT_MS = 10 * 60_000;

/**
 * Held while a worktree is named, registered or unregistered: git fails when two are added to a repository at once, and
 * two names may want one slug. It is not re-entrant. `work` gets the repository's `.git` folder.
 */
export async function withRepositoryLock<T>(context: Context, work: (repository: string) => Promise<T>): Promise<T> {
  const { ledger, signal } = context;
  const repository = await repositoryOf(context);
  const lock = { name: `worktrees ${repository}`, subject: `The repository ${repository}` };
  return ledger.locks.hold({ ...lock, timeoutMs: LOCK_WAIT_MS, signal }, () => work(repository));
}
