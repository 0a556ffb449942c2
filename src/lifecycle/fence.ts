import { hasCode, IntercomError, toIntercomError } from "../base/errors.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import type { Step, TerminalRun } from "../ledger/records.ts";
import { aroundMutations, type Context } from "../team/context.ts";
import { workerWord } from "../team/names.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { describe } from "./condition.ts";

const SLOT_WAIT_MS = 30_000;

export const STEP_NAMES: Readonly<Record<Step, string>> = {
  run: "starting its terminal",
  attach: "adding its pane",
  label: "labelling its terminal",
  recheck: "checking it before the stop",
  kill: "stopping its terminal",
  remove_pane: "removing its pane",
};

export interface Slot {
  readonly slot: string;
  /** What is in it, as the subject of a sentence. */
  readonly subject: string;
  /** Another team's, for a record that a wiped core has left behind. */
  readonly teamId?: string;
}

/**
 * Runs `work` under the slot's lock, with the slot's open record as it stands then.
 * If it fails and leaves that record marked, the error says how to get out of the fence.
 */
export function withSlot<T>(
  context: Context,
  { slot, subject, teamId = context.team.id }: Slot,
  work: (record: TerminalRun | undefined) => Promise<T>,
): Promise<T> {
  const { ledger, signal } = context;
  return ledger.locks.hold({ name: lockName(teamId, slot), subject, timeoutMs: SLOT_WAIT_MS, signal }, async () => {
    try {
      return await work(ledger.records.inSlot(teamId, slot));
    } catch (error) {
      const left = ledger.records.inSlot(teamId, slot);
      throw left?.inFlight && !hasCode(error, "fenced") ? withWayOut(toIntercomError(error), left) : error;
    } finally {
      announce(context);
    }
  });
}

/** For the holder of the slot's lock, any mark is an earlier command's. */
export function assertNotFenced(record: TerminalRun): void {
  if (record.inFlight === null) return;
  const message = `An earlier command on ${describe(record)} ended while ${STEP_NAMES[record.inFlight]}, with the outcome unknown.`;
  throw new IntercomError("fenced", message, { hint: wayOut(record), details: { fence: record.id } });
}

/** The record as it stands, if no command is working on it. */
export function readIfUnlocked({ ledger }: TeamScope, record: TerminalRun): TerminalRun | undefined {
  const lock = ledger.locks.tryShare(lockName(record.teamId, record.slot));
  try {
    return lock && ledger.records.reread(record);
  } finally {
    lock?.release();
  }
}

/** A connection on which the record is marked before each mutation, and cleared on any definite outcome. */
export function withInFlightMark(
  context: Context,
  core: CoreConnection,
  record: TerminalRun,
  step: Step,
): CoreConnection {
  const { records } = context.ledger;
  return aroundMutations(core, async (send) => {
    records.update(record, { inFlight: step });
    const result = await send().catch((error: unknown) => {
      if (isDefinite(error)) records.update(record, { inFlight: null });
      throw error;
    });
    records.update(record, { inFlight: null });
    return result;
  });
}

/** Whether a failed mutation is known to have changed nothing: it was not sent, or core refused it. */
export function isDefinite(error: unknown): boolean {
  return error instanceof IntercomError && error.changed === "nothing" && error.code !== "internal";
}

export function closeCommand({ workerId, title }: TerminalRun): string {
  return workerId === null ? "intercom monitor close" : `intercom worker close ${workerWord(title, workerId)}`;
}

function withWayOut(error: IntercomError, record: TerminalRun): IntercomError {
  const inPlace = record.stage === "close_pending" ? " Give it in place of the close, with the same flags." : "";
  const hint = error.code === "outcome_unknown" ? wayOut(record) : `${error.hint} ${wayOut(record)}${inPlace}`;
  return error.with({ hint, details: { ...error.details, fence: record.id } });
}

function wayOut({ id }: TerminalRun): string {
  return `Nothing is repeated by itself: \`intercom recover\` shows the evidence, and \`intercom recover ${id}\` continues.`;
}

function lockName(teamId: string, slot: string): string {
  return `slot ${teamId} ${slot}`;
}
