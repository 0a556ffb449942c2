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

export function deleteRows(ledger: Ledger, { id }: Worker, conversations: readonly string[]): void {
  ledger.durably(() => {
    for (const [table, clause] of Object.entries(ROWS)) ledger.database.run(`DELETE FROM ${table} WHERE ${clause}`, id);
    for (const conversation of conversations) ledger.conversations.remove(conversation);
    ledger.workers.remove("id = ?", id);
  });
}
