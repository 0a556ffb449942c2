import { hasCode } from "../base/errors.ts";
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import type { Message } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { addressOf, conditionOf, describe } from "../lifecycle/condition.ts";
import { readIfUnlocked } from "../lifecycle/fence.ts";
import { noticeWithKey, notifyCoordinator } from "../mail/post.ts";
import { adapterGap, explainNoAdapter } from "../team/adapter.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import { findTerminal } from "../team/terminals.ts";
import { screenTail } from "./screen.ts";
import { stateOf } from "./state.ts";

const WORDS = {
  blocked: "is waiting for a person",
  lost: "was lost",
  exited: "has exited",
  error: "has stopped",
};

/**
 * Turns what core's events show into mail for the coordinator: a worker that is blocked, failed, deaf or dead.
 * There is no daemon, so whoever reads the news calls this while listening to `client.watch`. Each event is
 * posted once, however many processes see it. A change between working and idle is never news.
 */
export async function noticeNews(context: Context): Promise<void> {
  const untold = context.ledger.records
    .open(context.team.id)
    .filter((record) => hasUntoldNews(context, record) && isAtRest(context, record));
  try {
    for (const record of untold) await tell(context, record);
  } catch (error) {
    // Core went away between its event and the query. When it comes back, that event brings another try.
    if (!hasCode(error, "core_unreachable", "core_timeout", "core_protocol")) throw error;
  } finally {
    if (untold.length > 0) context.disconnect();
  }
}

/** Whether core's events show something of this run that the coordinator has not been told. */
export function hasUntoldNews(context: Context, record: TerminalRun): boolean {
  const { client, team } = context;
  const terminals = client.watch.terminalsOf(team.coreId);
  if (terminals === undefined || record.workerId === null || record.terminal === null) return false;
  // Its own machine tells of it.
  if (record.remote) return false;
  const key = newsKey(context, record, terminals.get(addressOf(record)));
  return key !== undefined && noticeWithKey(context, key) === undefined;
}

export function hasToldOfEnd(context: Context, record: TerminalRun): boolean {
  return noticeOfEnd(context, record) !== undefined;
}

export function noticeOfEnd(context: Context, record: TerminalRun): Message | undefined {
  return noticeWithKey(context, endKey(record));
}

/** Asks core itself, as events lag: a terminal that is missing from them may only be new. */
async function tell(context: Context, record: TerminalRun): Promise<void> {
  const terminal = await findTerminal(await context.core(), addressOf(record));
  const key = newsKey(context, record, terminal);
  if (key === undefined) return;
  const screen = await screenTail(context, record);
  if (!isAtRest(context, context.ledger.records.reread(record))) return;
  const worker = workerOf(context, record);
  if (key === noAdapterKey(record, worker)) {
    const text = await explainNoAdapter(context.runtime, worker);
    return notifyCoordinator(context, { about: worker.id, reason: "no_hooks", key, text });
  }
  const evidence = stateOf(context.runtime, worker, record, new Map(terminal && [[terminal.address, terminal]]));
  const { state, detail, exitCode = null } = evidence;
  const reason = state === "blocked" || state === "lost" || state === "exited" ? state : "error";
  const text = `${describe(record)} ${WORDS[reason]}${detail ? ` (${detail})` : ""}.${screen && ` Its screen ends:\n${screen}`}`;
  context.ledger.durably(() => {
    if (state === "exited" || state === "lost")
      context.ledger.records.update(record, { programEnd: { ...evidence, state } });
    notifyCoordinator(context, { about: worker.id, reason, exitCode, key, text });
  });
}

/** False while a start or a close is running, because that command reports what happens to the worker itself. */
function isAtRest(context: Context, record: TerminalRun): boolean {
  if (record.stage === "submitted") return true;
  return (readIfUnlocked(context, record)?.stage ?? "closed") !== "closed";
}

/** Core's turn count rises whenever a program stops working, so it tells one dialog from the next. */
function newsKey(context: Context, record: TerminalRun, terminal: Terminal | undefined): string | undefined {
  const condition = conditionOf(record, terminal);
  if (condition.kind !== "running") return endKey(record);
  const worker = workerOf(context, record);
  if (adapterGap(context.runtime, worker, record, condition.terminal) === "missing")
    return noAdapterKey(record, worker);
  const { state, id = "" } = statusOf(condition.terminal) ?? {};
  return state === "blocked" || state === "error" ? `${record.id} ${state}${id} ${condition.terminal.turn}` : undefined;
}

function noAdapterKey(record: TerminalRun, { process }: Worker): string {
  return `${record.id} no adapter ${process?.start ?? ""}`;
}

function endKey(record: TerminalRun): string {
  return `${record.id} ended`;
}
