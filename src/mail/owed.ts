// A worker that takes an instruction owes the coordinator a word about it. src/delivery/silence.ts acts on that.
import { COORDINATOR, INTERCOM, type Message, USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import { isInstruction } from "./instruction.ts";

/** An answer to a question goes to the `ask` that waits for it, so it tells a `wait` nothing of the task. */
const WORD_SINCE = `id > ? AND +sender = ? AND +recipient IN (?, ?, ?)
  AND NOT EXISTS (SELECT 1 FROM messages AS asked WHERE asked.id = messages.replyTo AND asked.kind = 'question')`;

/**
 * Records that a worker has claimed a batch, and the newest instruction in it. A question is tracked by its own state.
 */
export function noteTaken(scope: TeamScope, workerId: string, batch: readonly Message[]): void {
  const { ledger } = scope;
  const tookMailMs = scope.runtime.now();
  const newestFrom = (party: string): Message | undefined =>
    batch.findLast((message) => message.sender === party && isInstruction(message));
  const taken = newestFrom(COORDINATOR) ?? newestFrom(USER) ?? batch.findLast(isInstruction);
  const worker = taken?.sender === USER ? ledger.workers.find(workerId) : undefined;
  // A reply to a person must not settle what the coordinator is owed.
  const owesMore = worker !== undefined && unreported(scope, worker)?.sender === COORDINATOR;
  const owed = taken && !owesMore ? taken.id : null;
  ledger.workers.noteMailTaken(workerId, tookMailMs, { instructed: taken !== undefined, owed });
}

/** The instruction that the worker has taken, if it has written to neither its sender nor the coordinator since. */
export function unreported({ ledger }: TeamScope, { id, owed }: Worker): Message | undefined {
  const instruction = owed && ledger.messages.find(owed.mail);
  if (!instruction || instruction.state === "withdrawn") return undefined;
  return ledger.messages.one(WORD_SINCE, owed.after, id, COORDINATOR, INTERCOM, instruction.sender)
    ? undefined
    : instruction;
}

/**
 * Runs an interrupt. A coordinator that stops a worker needs no notice that it has stopped, and the turn can end before
 * core answers. So what the worker owes is cleared first, and put back unless it did stop.
 */
export async function excusing<Result extends { readonly outcome: string }>(
  { ledger, party }: Context,
  workerId: string,
  interrupt: () => Promise<Result>,
): Promise<Result> {
  ledger.tasks.spareReminder(workerId);
  const worker = party === COORDINATOR ? ledger.workers.find(workerId) : undefined;
  if (!worker?.owed) return interrupt();
  ledger.workers.update(worker, { owed: null });
  let result: Result | undefined;
  try {
    result = await interrupt();
    return result;
  } finally {
    if (result?.outcome !== "stopped" && !ledger.workers.find(workerId)?.owed)
      ledger.workers.update(worker, { owed: worker.owed });
  }
}
