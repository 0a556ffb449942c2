// What an agent is told about its part, as sentences that follow others. They go with the agent's standing
// instructions and not in its task, so that they outlast a compaction and wake nobody.
import type { Ledger } from "../ledger/ledger.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";

export function aboutWork(ledger: Ledger, workerId: string): string {
  const worker = ledger.workers.find(workerId);
  const task = ledger.tasks.ofWorker(workerId) ?? (worker?.homeTask && { ...worker.homeTask, reviewerId: null });
  return aboutWorktree(worker?.worktree ?? null) + (task ? aboutTask(task, workerId) : "");
}

function aboutWorktree(worktree: Worker["worktree"]): string {
  if (!worktree) return "";
  const place = ` You work in a git worktree of your own, ${JSON.stringify(worktree.path)},`;
  const ports = "For servers, use the ten ports from $INTERCOM_PORT on.";
  // It names no commit, because a reviewer's worktree moves with each round.
  return worktree.detached
    ? `${place} on no branch. Don't commit there, and leave its tracked files as they are. ${ports}`
    : `${place} on the branch ${JSON.stringify(worktree.branch)}. Edit only there, and commit your work on that branch before you report. If your sandbox won't let you commit, leave the files as they are and say so: Intercom commits them for you when the work is merged. ${ports}`;
}

function aboutTask(
  { name, reviewerId, target }: Pick<Task, "name" | "reviewerId" | "target">,
  workerId: string,
): string {
  const task = `the task ${JSON.stringify(name)}, which intercom_worker_status shows by that name`;
  if (workerId === reviewerId) {
    return ` You review ${task}. Each commit to review arrives as mail. Give your verdict on it with intercom_report_work, as approved or changes_requested.`;
  }
  return target === null
    ? ` You work on ${task}. Change none of the project's files. Report done with your whole result as the summary: that ends the task.`
    : ` You are the author of ${task}. Report done to submit your work, with a summary for its reviewer and for later tasks. Don't merge it yourself. A failed check, a conflict or a reviewer's findings come back as mail: mend them, and report done again.`;
}

/** Tells a worker's model who it is. */
export function aboutWorker(ledger: Ledger, workerId: string): string {
  const name = JSON.stringify(ledger.workers.nameOf(workerId));
  return `The user runs you as the Intercom worker ${name}, to do the tasks that your coordinator and Intercom mail you.${aboutWork(ledger, workerId)}`;
}
