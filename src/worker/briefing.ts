import type { Worker } from "../ledger/workers.ts";

/**
 * What an agent is told about its worktree, as sentences that follow others. It goes with the agent's standing
 * instructions and not in its task, so that it outlasts a compaction and wakes nobody.
 */
export function aboutWorktree(worker: Pick<Worker, "worktree"> | undefined): string {
  if (!worker?.worktree) return "";
  const { path, branch, base, detached } = worker.worktree;
  const place = ` You work in a git worktree of your own, ${JSON.stringify(path)},`;
  return detached
    ? `${place} detached at commit ${base}. Don't commit there, and leave its tracked files as they are.`
    : `${place} on the branch ${JSON.stringify(branch)}. Edit only there, and commit your work on that branch before you report. If your sandbox won't let you commit, leave the files as they are and say so: Intercom commits them for you when the work is merged. For servers, use the ten ports from $INTERCOM_PORT on.`;
}
