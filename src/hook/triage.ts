// An agent waits for its hook after every tool call, so this file loads next to nothing and never calls core.
import { existsSync } from "node:fs";
import type { Runtime } from "../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";
import { openSqlite } from "../ledger/sqlite.ts";
import type { HookCall } from "./event.ts";

/** The mailboxes that a token or a terminal's address could stand for. It proves nothing. */
const MAILBOXES = `SELECT teamId, workerId FROM records WHERE token = ?
  UNION ALL SELECT id, 'coordinator' FROM teams WHERE seat ->> 'address' = ?`;
const WITH_MAIL = `SELECT 1 FROM (${MAILBOXES}) AS box WHERE EXISTS
  (SELECT 1 FROM messages WHERE teamId = box.teamId AND recipient = box.workerId AND state = 'queued')`;

/** False only if the event is certainly nothing to Intercom. */
export function mayMatter(runtime: Runtime, { hooks, event }: HookCall, waiting: boolean): boolean {
  const { INTERCOM_TOKEN: token = "", HC_TERMINAL_ID: terminal = "" } = runtime.env;
  const path = ledgerPath(stateDirOf(runtime));
  // That holds for its permissions too: a subagent's dialog opens only once the hook has ended.
  if (event.fromSubagent) return false;
  if (event.permission) return token !== "" && existsSync(path);
  // Any agent may open a worker's conversation, and a resume or a purge must know.
  if (event.kind === "session_start" && !waiting) return terminal !== "" || existsSync(path);
  if ((token === "" && terminal === "") || !existsSync(path)) return false;
  const changesState = token !== "" && event.kind !== "tool_end";
  // Where a prompt can be our own wake-up, each one is handled: a wake-up whose mail has gone must be refused.
  const mayBeWake = hooks.mailRoute === "replies" && (event.kind === "prompt" || event.kind === "wake");
  return changesState || finds(path, waiting || mayBeWake ? MAILBOXES : WITH_MAIL, token, terminal);
}

function finds(path: string, sql: string, ...values: string[]): boolean {
  try {
    const ledger = openSqlite(path);
    const row = ledger.prepare(sql).get(...values);
    ledger.close();
    return row !== undefined;
  } catch {
    // The full path waits for a busy ledger, and explains any other fault.
    return true;
  }
}
