import { hasCode } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { shorten } from "../base/text.ts";
import type { Handoff } from "../ledger/handoffs.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertMessageText } from "../mail/send.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import { announce } from "../team/scope.ts";
import { conversationOf } from "./conversation.ts";
import { readScreen } from "./screen.ts";

/** No character takes more than four bytes. */
const SCREEN_CHARACTERS = LIMITS.handoffBytes / 4;

/** Saves the worker's own summary, on disk before this returns. It is current until the worker's next input. */
export async function saveHandoff(context: Context, worker: Worker, summary: string): Promise<Handoff> {
  assertMessageText("handoff", summary, LIMITS.handoffBytes);
  return save(context, worker, summary, false);
}

/** Saves the last screen in place of the worker's own words. */
export async function saveLastScreen(context: Context, record: TerminalRun): Promise<Handoff> {
  const screen = await readScreen(context, record).catch((error: unknown) => {
    // Core's refusal would be the same next time, and would leave a hung worker with no way to be closed.
    if (hasCode(error, "core_refused")) return `(Its screen could not be read. ${error.message})`;
    throw error;
  });
  const summary = screen === undefined ? "(Its screen was no longer available.)" : screen || "(Its screen was empty.)";
  return save(context, workerOf(context, record), shorten(summary, SCREEN_CHARACTERS), true);
}

/** For a worker that has ended: saves its last screen, unless it has a current handoff from this run. */
export async function saveLastScreenIfNeeded(context: Context, record: TerminalRun): Promise<Handoff> {
  const worker = workerOf(context, record);
  const latest = context.ledger.handoffs.latestOf(worker.id);
  return latest?.recordId === record.id && latest.epoch === worker.epoch ? latest : saveLastScreen(context, record);
}

/** Uses the epoch that `worker` was read in, so input that arrives during the save makes the handoff stale. */
async function save(context: Context, worker: Worker, summary: string, mechanical: boolean): Promise<Handoff> {
  const { ledger, runtime } = context;
  const { worktree } = worker;
  // Only the worker's own handoff is ever looked for in its conversation.
  const conversation = mechanical ? undefined : conversationOf(worker);
  const handoff: Handoff = {
    id: newId("h"),
    workerId: worker.id,
    recordId: ledger.records.latestOf(worker.id)?.id ?? null,
    epoch: worker.epoch,
    mechanical,
    transcriptOffset: conversation?.reader.mark(conversation) ?? 0,
    savedMs: runtime.now(),
    git: worktree && (await (await import("./account.ts")).readHandoffState(context, { ...worker, worktree })),
    summary,
  };
  ledger.durably(() => ledger.handoffs.insert(handoff));
  announce(context, worker.id);
  return handoff;
}
