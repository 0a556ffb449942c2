import type { Ledger } from "../../ledger/ledger.ts";
import type { Worker } from "../../ledger/workers.ts";

/** Each table's rows of one worker. Mail goes in both directions, and with the notices about it. */
const ROWS = {
  messages: "? IN (sender, recipient, about)",
  handoffs: "workerId = ?",
  records: "workerId = ?",
  events: "workerId = ?",
} as const;

export type RowCounts = Readonly<Record<keyof typeof ROWS, number>>;

export function countRows({ database }: Ledger, { id }: Worker): RowCounts {
  const count = (table: keyof typeof ROWS): number =>
    database.get<{ count: number }>(`SELECT count(*) AS count FROM ${table} WHERE ${ROWS[table]}`, id)?.count ?? 0;
  return {
    messages: count("messages"),
    handoffs: count("handoffs"),
    records: count("records"),
    events: count("events"),
  };
}

/** Deletes all that was said to or by the worker. Its own row stays, so that the purge can still be given again. */
export function deleteTexts(ledger: Ledger, worker: Worker): void {
  ledger.durably(() => {
    deleteDependents(ledger, worker);
    ledger.workers.update(worker, { task: null, report: null, args: [] });
  });
}

export function deleteRows(ledger: Ledger, worker: Worker, conversations: readonly string[]): void {
  ledger.durably(() => {
    deleteDependents(ledger, worker);
    for (const conversation of conversations) ledger.conversations.remove(conversation);
    ledger.workers.remove("id = ?", worker.id);
  });
}

function deleteDependents(ledger: Ledger, { id }: Worker): void {
  for (const table of ["messages", "handoffs", "records", "events"] as const) ledger[table].remove(ROWS[table], id);
}
