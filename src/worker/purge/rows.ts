import { writeInTurns } from "../../ledger/in-turns.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Worker } from "../../ledger/workers.ts";
import { eraseFromPlanEnd, eraseTaskTexts, planEndsOf } from "./task-texts.ts";

/** Each table's rows of one worker. Mail goes in both directions, and with the notices about it. */
const ROWS = {
  messages: "? IN (sender, recipient, about)",
  handoffs: "workerId = ?",
  records: "workerId = ?",
  events: "workerId = ?",
} as const;
const TABLES = ["messages", "handoffs", "records", "events"] as const;

type TableName = keyof typeof ROWS;
export type RowCounts = Readonly<Record<TableName, number>>;

export interface Rows {
  readonly ids: Readonly<Record<TableName, readonly (string | number)[]>>;
  /** The newest message and log line when the search began. Only later ones need searching again. */
  readonly lastMessageId: number;
  readonly lastEventId: number;
}

/**
 * Reads through all mail once, which holds nobody up. An index on its parties would slow every send. A task's author and
 * its reviewer are told each other's words, so the mail and the handoffs of both are found.
 */
export function findRows(ledger: Ledger, worker: Worker): Rows {
  const { database, messages, events, tasks } = ledger;
  const lastMessageId = messages.lastId();
  const lastEventId = events.one("1 ORDER BY id DESC")?.id ?? 0;
  const idsIn = (table: TableName, ...owners: (string | undefined)[]): (string | number)[] => {
    const values = owners.filter((owner) => owner !== undefined);
    const sql = `SELECT id FROM ${table} WHERE ${values.map(() => ROWS[table]).join(" OR ")}`;
    return database.all<{ id: string | number }>(sql, ...values).map((row) => row.id);
  };
  const [task, partner] = [tasks.ofWorker(worker.id), partnerOf(ledger, worker)];
  const ids = {
    messages: idsIn("messages", worker.id, partner?.id, task?.id),
    handoffs: idsIn("handoffs", worker.id, partner?.id),
    records: idsIn("records", worker.id),
    events: idsIn("events", worker.id),
  };
  return { ids, lastMessageId, lastEventId };
}

/** The reviewer of a task's author, or the author of its reviewer. */
export function partnerOf({ tasks, workers }: Ledger, { id }: Worker): Worker | undefined {
  const task = tasks.ofWorker(id);
  return task && workers.one("id IN (?, ?) AND id <> ?", task.authorId, task.reviewerId, id);
}

export function countRows({ ids: { messages, handoffs, records, events } }: Rows): RowCounts {
  return { messages: messages.length, handoffs: handoffs.length, records: records.length, events: events.length };
}

/** Deletes all that was said to or by the worker. Its own row stays, so that the purge can still be given again. */
export async function deleteTexts(ledger: Ledger, worker: Worker, rows: Rows, signal?: AbortSignal): Promise<void> {
  const all = TABLES.flatMap((table) => rows.ids[table].map((id) => ({ table, id })));
  await writeInTurns(ledger, all, ({ table, id }) => ledger[table].remove("id = ?", id), signal);
  const task = ledger.tasks.ofWorker(worker.id);
  const planEnd = task && planEndsOf(ledger, task.teamId)(task);
  ledger.durably(() => {
    ledger.checks.remove("workerId = ?", worker.id);
    ledger.permissions.remove("workerId = ?", worker.id);
    ledger.homeCalls.remove("workerId = ?", worker.id);
    if (task) {
      eraseTaskTexts(ledger, task);
      eraseFromPlanEnd(ledger, task, planEnd);
    }
    ledger.workers.update(worker, {
      task: null,
      report: null,
      args: [],
      ...(worker.remote && { remote: { ...worker.remote, seen: null } }),
    });
  });
}

/** Deletes the worker, with whatever has come since `rows` were found. */
export function deleteWorker(ledger: Ledger, { id }: Worker, rows: Rows, conversations: readonly string[]): void {
  ledger.durably(() => {
    ledger.messages.remove(`id > ? AND ${ROWS.messages}`, rows.lastMessageId, id);
    ledger.handoffs.remove(ROWS.handoffs, id);
    ledger.usages.remove("id = ?", id);
    ledger.events.remove(`id > ? AND ${ROWS.events}`, rows.lastEventId, id);
    for (const conversation of conversations) ledger.conversations.remove(conversation);
    ledger.workers.remove("id = ?", id);
  });
}
