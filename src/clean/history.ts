// Drops the history of workers that were forgotten long ago. Their handoffs, their runs and their merges stay.
import { step } from "../base/next-step.ts";
import { plural } from "../base/text.ts";
import { writeInTurns } from "../ledger/in-turns.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { forgottenWorkers } from "./forgotten-at.ts";
import { hold, holdOn, type Kept, kept } from "./kept.ts";
import { takeLogs, takeLogsOfFailedStarts } from "./logs.ts";
import { dropPins } from "./pins.ts";
import { type DroppedTask, dropTasks } from "./tasks.ts";

export interface DroppedHistory {
  /** The workers that were forgotten long enough ago, and that still had any history. */
  readonly workers: readonly { readonly id: string; readonly name: string }[];
  readonly messages: number;
  readonly logLines: number;
  /** The logs of set-ups and checks. */
  readonly logs: number;
  readonly pins: number;
  /** The finished tasks that were taken off the board. */
  readonly tasks: readonly DroppedTask[];
}

export interface OldHistory {
  readonly byMs: number;
  /** What `oldWorkers` gave for that time. */
  readonly old: readonly Worker[];
  /** The ids of the workers that are kept, or that have a worktree or a branch left. */
  readonly staying: ReadonlySet<string | null>;
}

/** Mail that nobody still waits for: neither for the message itself, nor for its answer. */
const SETTLED = `state <> 'queued' AND (awaited IS NULL OR state = 'answered')
  AND NOT EXISTS (SELECT 1 FROM messages AS answer WHERE answer.replyTo = messages.id AND answer.state = 'queued')`;
const STILL_FORGOTTEN = "EXISTS (SELECT 1 FROM workers WHERE workers.id = ? AND forgotten)";

interface Row {
  readonly table: "messages" | "events";
  readonly id: number;
  readonly workerId: string;
}

export async function dropHistory(
  context: Context,
  { byMs, old, staying }: OldHistory,
  dryRun: boolean,
): Promise<{ dropped: DroppedHistory; kept: Kept[] }> {
  const { ledger, signal } = context;
  // A worker whose worktree or branch stays keeps its history, which says what that work is.
  const workers = old.filter(({ id }) => !staying.has(id));
  // The rows are found without the write lock, so each is tested again as it is deleted.
  const [messages, events] = [findMessages(context, workers), findEvents(context, workers)];
  const remove = ({ table, id, workerId }: Row): void =>
    ledger[table].remove(`id = ? AND ${STILL_FORGOTTEN}${table === "messages" ? ` AND ${SETTLED}` : ""}`, id, workerId);
  if (!dryRun) await writeInTurns(ledger, [...messages, ...events], remove, signal);
  const logs = workers.flatMap(({ id }) => takeLogs(context, id, dryRun).map(() => ({ workerId: id })));
  const strayLogs = takeLogsOfFailedStarts(context, byMs, dryRun);
  const pins = await dropPins(context, workers, dryRun);
  const tasks = await dropTasks(context, byMs, staying, dryRun);

  const touched = new Set([...messages, ...events, ...logs, ...pins.dropped].map(({ workerId }) => workerId));
  const dropped = {
    workers: workers.filter(({ id }) => touched.has(id)).map(({ id, name }) => ({ id, name })),
    messages: messages.length,
    logLines: events.length,
    logs: logs.length + strayLogs.length,
    pins: pins.dropped.length,
    tasks: tasks.dropped,
  };
  return { dropped, kept: [...queuedMail(context, workers), ...pins.kept, ...tasks.kept] };
}

/** The workers that were forgotten by that time, and that nothing holds. */
export async function oldWorkers(context: Context, forgottenByMs: number, dryRun: boolean): Promise<Worker[]> {
  const { ledger, signal } = context;
  const dated = forgottenWorkers(context);
  // The log lines that a time was read from may be about to go.
  const unsaved = dryRun ? [] : dated.filter(({ worker, forgottenMs }) => worker.forgottenMs !== forgottenMs);
  await writeInTurns(
    ledger,
    unsaved,
    ({ worker, forgottenMs }) => ledger.workers.update(worker, { forgottenMs }),
    signal,
  );
  return dated
    .filter(({ forgottenMs }) => forgottenMs <= forgottenByMs)
    .map(({ worker }) => worker)
    .filter((worker) => holdOn(context, worker) === undefined);
}

/** Mail with any other worker is that worker's history too, and stays for as long as that does. */
function findMessages({ ledger, team }: Context, workers: readonly Worker[]): Row[] {
  const sql = `WITH old AS (SELECT value FROM json_each(?)), others AS (SELECT id FROM workers WHERE id NOT IN old)
    SELECT 'messages' AS "table", id, iif(sender IN old, sender, iif(recipient IN old, recipient, about)) AS workerId
    FROM messages WHERE +teamId = ? AND (sender IN old OR recipient IN old OR about IN old)
      AND sender NOT IN others AND recipient NOT IN others AND ifnull(about, '') NOT IN others AND ${SETTLED}`;
  return workers.length === 0 ? [] : ledger.database.all<Row>(sql, idsOf(workers), team.id);
}

function findEvents({ ledger, team }: Context, workers: readonly Worker[]): Row[] {
  const sql = `SELECT 'events' AS "table", id, workerId FROM events
    WHERE teamId = ? AND workerId IN (SELECT value FROM json_each(?))`;
  return ledger.database.all<Row>(sql, team.id, idsOf(workers));
}

function idsOf(workers: readonly Worker[]): string {
  return JSON.stringify(workers.map(({ id }) => id));
}

function queuedMail({ ledger, team }: Context, workers: readonly Worker[]): Kept[] {
  const sql =
    "SELECT sender, recipient, about FROM messages INDEXED BY queuedMessages WHERE teamId = ? AND state = 'queued'";
  const counts = new Map<string | null, number>();
  for (const message of ledger.database.all<Record<string, string | null>>(sql, team.id)) {
    for (const party of new Set(Object.values(message))) counts.set(party, (counts.get(party) ?? 0) + 1);
  }
  return workers.flatMap((worker) => {
    const count = counts.get(worker.id);
    if (count === undefined) return [];
    const reason = `Nobody has read ${plural(count, "message")}.`;
    return kept(worker, "mail", null, hold("unread", reason, step("history", { with: worker.id })));
  });
}
