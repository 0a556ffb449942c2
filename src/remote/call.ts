// One call to another machine: an action, with mail on the way there and a reading of its ledger on the way back.

import { cancelled, IntercomError, messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { outsideJournals } from "../base/journal.ts";
import { hint } from "../base/next-step.ts";
import { pollUntil } from "../base/wait.ts";
import type { Lock } from "../ledger/locks.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Message } from "../ledger/messages.ts";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { runsElsewhere } from "../lifecycle/condition.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import type { ActionName, InputOf, ResultOfAction } from "./actions.ts";
import { ACTIONS } from "./actions.ts";
import { fromFailure } from "./failures.ts";
import { asConfigured, Line, unavailable } from "./line.ts";
import type { Exchange, Outcome, Reading, Shown } from "./protocol.ts";
import { takeReading } from "./reading.ts";
import { mailFor } from "./request.ts";
import { noteTrouble } from "./trouble.ts";

/**
 * Core runs 16 programs at once, and its refusal of one more looks like a lost reply. Short calls have places of their
 * own, so that mail moves, and a worker can be read or interrupted, while closes wait.
 */
const CALLS_AT_ONCE = { long: 10, short: 4 } as const;
const SHORT_S = 60;
/** How long a call that is cancelled may take to end by itself, before it is cut off. */
const CALL_OFF_MS = 10_000;

export interface CallOptions {
  /** The worker that it is about. It is read even if it is closed. */
  readonly about?: Worker | undefined;
  /** Reads every worktree there, within this time. */
  readonly accountsMs?: number | undefined;
  /** Only for the holder of the machine's mail lock. */
  readonly push?: readonly Message[] | undefined;
  /** Is called with the call's id just before it is sent, and saves the intent. */
  readonly onSending?: ((id: string) => void) | undefined;
  /** Is called with the machine's reading of `about`, whether the action has succeeded or failed. */
  readonly onAnswer?: ((shown: Shown | undefined) => void) | undefined;
}

/**
 * Sends the action once. `outcome_unknown` means that a change may have been made. An action that changes nothing
 * fails with `machine_unavailable` instead.
 */
export async function call<Name extends ActionName>(
  context: Context,
  machine: Machine,
  name: Name,
  input: InputOf<Name>,
  options: CallOptions = {},
): Promise<ResultOfAction<Name>> {
  const place = await awaitPlace(context, machine, ACTIONS[name].seconds <= SHORT_S ? "short" : "long");
  const { outcome, reading, machineName } = await exchange(context, machine, name, input, options)
    .catch((error: unknown) => {
      throw noteFailure(context, machine, error, "changes" in ACTIONS[name]);
    })
    .finally(() => place?.release());
  if (reading.more || isLastMail(context, machine, reading)) {
    const rest = call(context, machine, "sync", {}, { about: options.about });
    // The action's outcome is known, so a failure of this call must not hide it.
    await (name === "sync" && reading.more ? rest : rest.catch(() => undefined));
  }
  if ("failure" in outcome) throw fromFailure(machineName, outcome.failure);
  return outcome.result as ResultOfAction<Name>;
}

/** Calls the machine that the worker runs on. */
export function callAbout<Name extends ActionName>(
  context: Context,
  worker: Worker,
  name: Name,
  input: InputOf<Name>,
  options: CallOptions = {},
): Promise<ResultOfAction<Name>> {
  return call(context, machineOfWorker(context, worker), name, input, { about: worker, ...options });
}

export function machineOfWorker({ ledger }: TeamScope, { name, remote }: Worker): Machine {
  const machine = remote && ledger.machines.find(remote.machine);
  if (machine) return machine;
  throw runsElsewhere(name);
}

async function exchange(
  context: Context,
  { id }: Machine,
  action: ActionName,
  input: unknown,
  options: CallOptions,
): Promise<{ outcome: Outcome; reading: Reading; machineName: string }> {
  const { runtime, client, signal } = context;
  const { seconds, result } = ACTIONS[action];
  const machine = asConfigured(requireMachine(context, id), context);
  const askedMs = runtime.steadyNow();
  const callId = "changes" in ACTIONS[action] ? newId("c") : null;
  const line = await Line.open(client, machine, signal);
  let callingOff: Promise<void> | undefined;
  const stop = (): void => {
    if (callId) callingOff = callOff(context, machine, callId, line);
    else line.close();
  };
  try {
    if (callId) options.onSending?.(callId);
    const push = options.push && markSent(context, machine, options.push);
    const mail = mailFor(context, requireMachine(context, id), { ...options, push });
    const asked = { ...mail, action, input, call: callId };
    signal?.addEventListener("abort", stop);
    const { answer } = await line.send({ exchange: asked }, seconds);
    if (answer === undefined) throw line.unanswered("Its reply holds no outcome.");
    const { outcome, reading } = answer;
    const checked = "result" in outcome ? { result: line.check<object>(result, outcome.result) } : outcome;
    if (!isAnswerTo(asked, reading)) throw line.unanswered("Its reply is not for this call.");
    try {
      takeReading(context, { machineId: id, name: line.place.name, askedMs, asked, reading });
    } catch (error) {
      throw callId ? line.unanswered(`Its reply could not be saved. ${messageOf(error)}`, error) : error;
    }
    options.onAnswer?.(reading.workers.find((shown) => shown.id === options.about?.id));
    return { outcome: checked as Outcome, reading, machineName: line.place.name };
  } finally {
    signal?.removeEventListener("abort", stop);
    line.close();
    await callingOff;
  }
}

/**
 * With no open worker there, no later call would acknowledge this mail. The machine would then keep its clone for this
 * team, and give the mail to whoever takes the clone over.
 */
function isLastMail({ ledger, team }: TeamScope, { id }: Machine, { letters }: Reading): boolean {
  const isForHome = letters.some(({ recipient }) => recipient === COORDINATOR || recipient === USER);
  return isForHome && ledger.workers.openOn(team.id, id).length === 0;
}

/** Leaves out what has been withdrawn or purged while the call waited for its line. */
function markSent({ ledger }: TeamScope, machine: Machine, push: readonly Message[]): readonly Message[] {
  if (push.length === 0) return push;
  return ledger.durably(() => {
    const due = push.filter(({ id }) => ledger.messages.count("id = ? AND state = 'queued'", id) > 0);
    for (const { id } of due) ledger.crossings.set(machine.id, id, "sent");
    return due;
  });
}

/**
 * Whether the reading is of the ledger that was asked, and goes on from home's cursor. One that says `more` must also
 * bring something, or the machine would be asked for ever.
 */
function isAnswerTo({ tag, cursor, action }: Exchange, reading: Reading): boolean {
  const { letters, handoffs, reports, more } = reading;
  const isOnward = reading.cursor > cursor;
  if ((tag !== null && tag !== reading.tag) || reading.cursor < cursor) return false;
  if (letters.length > 0 && !isOnward) return false;
  return !more || isOnward || handoffs.length + reports.length > 0 || action !== "sync";
}

/** Hanging up would kill the command there at any point, and leave a fence. Asked to stop, it ends as on Ctrl+C. */
async function callOff(context: Context, machine: Machine, id: string, line: Line): Promise<void> {
  const timeUp = AbortSignal.timeout(CALL_OFF_MS);
  timeUp.addEventListener("abort", () => line.close());
  const input = { call: id, callOff: true };
  await outsideJournals(() => call(context.afresh(timeUp), machine, "outcome", input)).catch(() => undefined);
}

/** Each call to a machine, in any process, holds one of its locks. */
async function awaitPlace(
  { ledger, signal }: Context,
  { coreId }: Machine,
  length: "long" | "short",
): Promise<Lock | undefined> {
  const anyFree = (): Lock | undefined => {
    for (let index = 0; index < CALLS_AT_ONCE[length]; index++) {
      const lock = ledger.locks.tryAcquire(`${length} call ${coreId} ${index}`);
      if (lock) return lock;
    }
    return undefined;
  };
  return pollUntil(anyFree, Number.POSITIVE_INFINITY, signal);
}

function requireMachine({ ledger }: TeamScope, id: string): Machine {
  const machine = ledger.machines.find(id);
  if (machine === undefined) throw new Error(`The ledger has no machine ${id}.`);
  return machine;
}

/** Saves why the machine can't be used, and returns the error to throw. */
function noteFailure(context: Context, machine: Machine, thrown: unknown, changes: boolean): unknown {
  if (!(thrown instanceof IntercomError) || thrown.details?.machine === undefined) return thrown;
  const isLost = thrown.code === "outcome_unknown";
  if (context.signal?.aborted) return isLost && !changes ? cancelled() : thrown;
  noteTrouble(context, machine, thrown.message);
  if (!isLost) return thrown;
  if (!changes) return unavailable(machine.name, thrown.message, thrown.advice);
  return thrown.with({
    hint: hint`Once ${machine.name} answers, give the command again: it looks before it acts. ${thrown.advice}`,
  });
}
