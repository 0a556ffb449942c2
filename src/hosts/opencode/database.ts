// OpenCode keeps all conversations in one SQLite file, in WAL mode, where a reader holds up no writer.
import { existsSync } from "node:fs";
import type { SQLInputValue } from "node:sqlite";
import { sqliteDriver } from "../../base/sqlite-driver.ts";
import type { ConversationRef } from "../conversation.ts";

const BUSY_WAIT_MS = 1000;

/** It opens the file read-only for this one query, so that no checkpoint waits for it. A missing file has no rows. */
export function query<Row>(path: string, sql: string, values: Record<string, SQLInputValue>): Row[] {
  if (!existsSync(path)) return [];
  const database = new (sqliteDriver().DatabaseSync)(path, { readOnly: true });
  try {
    database.exec(`PRAGMA busy_timeout = ${BUSY_WAIT_MS}`);
    return database.prepare(sql).all(values) as Row[];
  } finally {
    database.close();
  }
}

export function isStored({ id, transcript }: ConversationRef): boolean {
  return query(transcript, "SELECT 1 FROM session WHERE id = :id", { id }).length > 0;
}
