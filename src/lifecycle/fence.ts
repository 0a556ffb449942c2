// A record is marked as in flight before each mutation. A mark that outlives its command is a fence: the outcome is
// unknown, so only `recover` may act on the record.
import { hasCode, IntercomError, toIntercomError } from "../base/errors.ts";
import { type Hint, hint, type NextStep, step } from "../base/next-step.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import type { InFlightStep, TerminalRun } from "../ledger/records.ts";
import { aroundMutations, type Context } from "../team/context.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { describe } from "./condition.ts";

const SLOT_WAIT_MS = 30_000;

export const STEP_NAMES: Readonly<Record<InFlightStep, string>> = {
  run: "starting its terminal",
  attach: "adding its pane",
  label: "labelling its terminal",
  recheck: "checking it before the stop",
  kill: "stopping its terminal",
  remove_pane: "removing its pane",
};

export interface Slot {
  readonly slot: string;
  /** What the slot holds, worded to begin a sentence. */
  readonly subject: string;
  /** Defaults to the caller's team. A record that a wiped core left behind belongs to another. */
  readonly teamId?: string;
}

/**
 * Runs `work` under the slot's lock, with the slot's open record as read under that lock.
 * If `work` fails and leaves the record marked, the error's hint says how to recover.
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
      throw left?.inFlight && !hasCode(error, "fenced") ? withRecoverHint(toIntercomError(error), left) : error;
    } finally {
      announce(context);
    }
  });
}

/** Call this under the slot's lock, where any mark must have been left by an earlier command. */
export function assertNotFenced(record: TerminalRun): void {
  if (record.inFlight === null) return;
  const message = `An earlier command on ${describe(record)} ended while ${STEP_NAMES[record.inFlight]}, with the outcome unknown.`;
  throw new IntercomError("fenced", message, { hint: recoverHint(record), details: { fence: record.id } });
}

/** Reads the record again. Undefined if a command is working on it. */
export function readIfUnlocked(scope: TeamScope, record: TerminalRun): TerminalRun | undefined {
  return ifUnlocked(scope, record, () => scope.ledger.records.reread(record));
}

/** Calls `read` while no command is working on the slot. Undefined if one is. */
export function ifUnlocked<T>(
  { ledger, team }: TeamScope,
  { slot, teamId = team.id }: Pick<Slot, "slot" | "teamId">,
  read: () => T,
): T | undefined {
  const lock = ledger.locks.tryShare(lockName(teamId, slot));
  try {
    return lock && read();
  } finally {
    lock?.release();
  }
}

/** A connection on which the record is marked before each mutation, and cleared on any definite outcome. */
export function withInFlightMark(
  context: Context,
  core: CoreConnection,
  record: TerminalRun,
  inFlight: InFlightStep,
): CoreConnection {
  const { records } = context.ledger;
  return aroundMutations(core, async (send) => {
    records.update(record, { inFlight });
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

/** The command that closes this run. */
export function closeStep(record: TerminalRun, flags: { readonly noHandoff?: boolean } = {}): Hint {
  return record.workerId === null
    ? step("monitor close")
    : step("worker close", { names: [targetOf(record)], ...flags });
}

/** The command that gives this run up, without touching its terminal. */
export function abandonStep({ id }: Pick<TerminalRun, "id">): Hint & NextStep {
  return step("recover", { id, abandon: true });
}

/** How a command names this run's worker: by name, or by id if the name would be read as a flag, such as `--all`. */
export function targetOf({ workerId, title }: TerminalRun): string {
  return workerId !== null && title.startsWith("-") ? workerId : title;
}

function withRecoverHint(error: IntercomError, record: TerminalRun): IntercomError {
  const inPlace = record.stage === "close_pending" ? " Give it in place of the close, with the same flags." : "";
  return error.with({
    hint:
      error.code === "outcome_unknown" ? recoverHint(record) : hint`${error.advice} ${recoverHint(record)}${inPlace}`,
    details: { ...error.details, fence: record.id },
  });
}

function recoverHint({ id }: TerminalRun): Hint {
  return hint`Nothing is repeated by itself: ${step("recover")} shows the evidence, and ${step("recover", { id })} continues.`;
}

function lockName(teamId: string, slot: string): string {
  return `slot ${teamId} ${slot}`;
}
