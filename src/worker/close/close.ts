import { IntercomError } from "../../base/errors.ts";
import { newClaim } from "../../ledger/claims.ts";
import { ifLedgerAllows } from "../../ledger/faults.ts";
import { COORDINATOR } from "../../ledger/messages.ts";
import type { CloseOptions, TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import { type Closed, closeOwned, reopeningOnRefusal } from "../../lifecycle/close.ts";
import { describe } from "../../lifecycle/condition.ts";
import { assertNotFenced, withSlot } from "../../lifecycle/fence.ts";
import { observeClosable } from "../../lifecycle/observe.ts";
import { callOffKilledClose, withdrawCloseMail } from "../../mail/closing.ts";
import { notifyCoordinator } from "../../mail/post.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { announce } from "../../team/scope.ts";
import { saveLastScreen } from "../handoff.ts";
import { hostOf } from "../hosts/hosts.ts";
import { type HandoffView, viewHandoff } from "../show.ts";
import { slotOf } from "../slot.ts";
import { type Proof, StaleHandoff, type Survivor, WorkerGuard } from "./guard.ts";
import { assertIdentity } from "./identity.ts";
import { HandoffRequest } from "./request.ts";

export const DEFAULT_TIMEOUT_S = 120;

export interface WorkerCloseOptions extends CloseOptions {
  readonly timeoutMs: number;
}

export interface ClosedWorker extends Omit<Closed, "terminal"> {
  readonly id: string;
  readonly name: string;
  readonly terminal: string | null;
  readonly stage: "closed";
  /** Its record was given up with `recover --abandon`, so nothing was closed, and it may still run. */
  readonly abandoned: boolean;
  readonly handoff: HandoffView | null;
  /** The proofs that were made, and no others. */
  readonly proofs: readonly Proof[];
  /** What its host could not prove. */
  readonly unproven: readonly string[];
  /** Its subprocesses that still run. */
  readonly survivors: readonly Survivor[];
  /** Messages that it never read. A resume gives them to it. */
  readonly unread: number;
}

/** Closes a worker once its handoff is saved. One that is already closed is left as it is. */
export function closeWorker(context: Context, worker: Worker, options: WorkerCloseOptions): Promise<ClosedWorker> {
  return withSlot(context, slotOf(worker), async (record) => {
    // The name may have passed to a new worker while this waited for the lock.
    if (record?.workerId !== worker.id) return alreadyClosed(context, worker);
    assertNotFenced(record);
    return closeRun(context, record, options);
  });
}

/** The caller holds the slot's lock and has passed any fence. */
export async function closeRun(
  context: Context,
  record: TerminalRun,
  options: WorkerCloseOptions,
): Promise<ClosedWorker> {
  const worker = workerOf(context, record);
  const guard = new WorkerGuard(context, record, options.noHandoff, () => {
    withdrawCloseMail(context, worker.id);
    const text = `${worker.name} was closed by the user.`;
    if (context.party !== COORDINATOR) notifyCoordinator(context, { about: worker.id, text });
  });
  const closed = await reopeningOnRefusal(context, record, () => stopAfterHandoff(context, record, guard, options));
  announce(context, COORDINATOR);
  const unproven = worker.agent === "command" || !closed.stopped ? [] : hostOf(worker.agent).unproven;
  const { proofs, survivors } = guard;
  return { ...summaryOf(context, worker), ...closed, abandoned: false, proofs, unproven, survivors };
}

function assertCanStop({ runtime }: Context, record: TerminalRun): void {
  if (runtime.platform !== "win32") return;
  throw new IntercomError(
    "unsupported_platform",
    `Not closed: ${describe(record)} still runs, and Intercom can't prove a worker's identity on Windows.`,
    {
      hint: `Ask it for its handoff, end it in its tab and close again, or run the team under WSL. To leave it running and drop it from the team: \`intercom recover ${record.id} --abandon\`.`,
    },
  );
}

async function stopAfterHandoff(
  context: Context,
  record: TerminalRun,
  guard: WorkerGuard,
  options: WorkerCloseOptions,
): Promise<Closed> {
  const { timeoutMs, ...closeOptions } = options;
  const { ledger, runtime } = context;
  const stop = (): Promise<Closed> => closeOwned(context, ledger.records.reread(record), closeOptions, guard);
  // First, so that a handoff is not spent on a close that will be refused.
  const { condition } = await observeClosable(context, record, closeOptions);
  if (condition.kind !== "running") return stop();
  assertCanStop(context, record);
  const worker = workerOf(context, record);
  assertIdentity(context, worker, record);

  const request = new HandoffRequest(context, worker, record, condition.terminal);
  ledger.transaction(() => {
    callOffKilledClose(context, worker);
    ledger.workers.update(worker, { closer: newClaim(runtime), leaseUntilMs: null });
  });
  try {
    if (!options.noHandoff) return await stopOnceSettled(context, request, stop, timeoutMs);
    await saveLastScreen(context, record);
    return await stop();
  } catch (error) {
    ifLedgerAllows(() => {
      if (ledger.records.reread(record).killSent) return;
      ledger.workers.update(worker, { leaseUntilMs: null });
      request.callOff();
    });
    throw error;
  } finally {
    ifLedgerAllows(() => ledger.workers.update(worker, { closer: null }));
    announce(context, worker.id);
  }
}

async function stopOnceSettled(
  context: Context,
  request: HandoffRequest,
  stop: () => Promise<Closed>,
  timeoutMs: number,
): Promise<Closed> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    await request.wait(deadline - performance.now());
    context.disconnect();
    try {
      return await stop();
    } catch (error) {
      if (!(error instanceof StaleHandoff)) throw error;
      if (performance.now() >= deadline) throw request.timedOut();
      request.terminal = error.terminal;
    }
  }
}

function alreadyClosed(context: Context, worker: Worker): ClosedWorker {
  const record = context.ledger.records.latestOf(worker.id);
  const abandoned = record?.ending === "abandoned";
  const nothing = { waived: [], proofs: [], unproven: [], survivors: [] };
  return {
    ...summaryOf(context, worker),
    ...nothing,
    terminal: record?.terminal?.address ?? null,
    abandoned,
    stopped: false,
    pane: abandoned ? "left" : "already_gone",
    note: abandoned
      ? "Its record was given up, so its terminal and pane were not touched, and it may still run."
      : "It was already closed.",
  };
}

function summaryOf(
  context: Context,
  { id, name }: Worker,
): Pick<ClosedWorker, "id" | "name" | "stage" | "handoff" | "unread"> {
  const { ledger, team } = context;
  const handoff = ledger.handoffs.latestOf(id);
  const unread = ledger.messages.queuedFor(team.id, id).length;
  return { id, name, stage: "closed", handoff: handoff ? viewHandoff(context, handoff) : null, unread };
}
