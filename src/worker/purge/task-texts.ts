// A task's text, summaries and findings are also copied to its other worker, to later tasks and to the coordinator.
import type { Ledger } from "../../ledger/ledger.ts";
import type { Task } from "../../ledger/tasks.ts";

/**
 * Empties the task's record, and takes its summary out of whatever quotes it. Its workers' mail and handoffs are left to
 * the caller. Call it in a transaction.
 */
export function eraseTaskTexts(ledger: Ledger, task: Task): void {
  const { taskEntries, tasks, workers, messages } = ledger;
  // `clean` goes by the time of this one entry, which holds only Intercom's own words.
  taskEntries.remove("taskId = ? AND facts ->> 'kind' <> 'closed'", task.id);
  tasks.update(task, { argv: [], hold: null });
  for (const worker of workers.many("id IN (?, ?)", task.authorId, task.reviewerId)) {
    workers.update(worker, { task: null, report: null });
  }

  const inBrief = `This task comes after ${task.name}, which is `;
  for (const { authorId } of tasks.everAfter(task)) {
    const author = authorId === null ? undefined : workers.find(authorId);
    if (author?.task) workers.update(author, { task: withoutQuote(author.task, inBrief) });
    for (const brief of messages.many("recipient = ? AND kind = 'task'", authorId)) {
      messages.update(brief, { text: withoutQuote(brief.text, inBrief) });
    }
  }
}

/** The first plan to end after a task was added is that task's. It reads through all mail, so call it before a write. */
export function planEndsOf({ messages }: Ledger, teamId: string): (task: Task) => number | undefined {
  const notices = messages.many("+teamId = ? AND reason = 'plan_finished' ORDER BY id", teamId);
  return ({ createdMs }) => notices.find(({ sentMs }) => sentMs >= createdMs)?.id;
}

/** Takes the task's summary out of the notice that ended its plan. */
export function eraseFromPlanEnd({ messages }: Ledger, task: Task, id: number | undefined): void {
  const notice = id === undefined ? undefined : messages.find(id);
  if (notice) messages.update(notice, { text: withoutQuote(notice.text, `${task.name}: ${task.state}`) });
}

/** Replaces the quoted lines that follow each line with this beginning. */
function withoutQuote(text: string, heading: string): string {
  return text.replace(/(?<=^|\n)([^\n]*)(?:\n>[^\n]*)+/g, (block, line: string) =>
    line.startsWith(heading) ? `${line}\n(deleted)` : block,
  );
}
