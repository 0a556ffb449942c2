import { existsSync } from "node:fs";
import { monotonicMs } from "../../base/clock.ts";
import { IntercomError } from "../../base/errors.ts";
import { flag, hint, step } from "../../base/next-step.ts";
import { statusOf, type Terminal } from "../../core-client/terminal.ts";
import { hostOf, isAgent } from "../../hosts/registry.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import { conditionOf, describe } from "../../lifecycle/condition.ts";
import { closeStep } from "../../lifecycle/fence.ts";
import { postHandoffRequest } from "../../mail/closing.ts";
import { waitFor } from "../../mail/waiting.ts";
import { mayLive } from "../../process/identity.ts";
import { adapterGap } from "../../team/adapter.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { conversationOf } from "../conversation.ts";
import { screenTail } from "../screen.ts";
import { settlementOf } from "./settlement.ts";

/** Nothing signals that a host has written to its transcript, so the wait reads it this often. */
const TRANSCRIPT_REREAD_MS = 200;

const WHAT_TO_WRITE = "what is done, what is left, the files that you changed, and what the next person must know";

/** How far one close has come in getting its worker's handoff. */
export interface HandoffRequest {
  readonly run: TerminalRun;
  /** On the clock of `monotonicMs()`. */
  readonly deadline: number;
  /** The terminal as last seen. It is used while core's events are out of reach. */
  readonly terminal: Terminal;
  /** The last request that was sent, and the worker's latest handoff at that time. */
  readonly sent?: { readonly messageId: number; readonly afterHandoff: string | undefined };
  /** What the close still waits for, as the end of a sentence about the worker. Null once there is nothing. */
  readonly awaiting: string | null;
}

/**
 * Steps 2 and 3. Asks for a handoff if there is no current one, and returns when the worker has settled on one or has
 * ended. It leaves core disconnected, so that the next check verifies a new connection.
 */
export async function awaitHandoff(context: Context, start: HandoffRequest): Promise<HandoffRequest> {
  let request = start;
  const waiting = {
    parties: [workerOf(context, start.run).id],
    watchCore: true,
    timeoutMs: start.deadline - monotonicMs(),
    rereadMs: TRANSCRIPT_REREAD_MS,
  };
  await waitFor(context, waiting, async () => {
    request = await advance(context, request);
    return request.awaiting === null || undefined;
  });
  if (request.awaiting !== null) throw timedOut(request.run, request.awaiting);
  context.disconnect();
  return request;
}

export function newRequest(run: TerminalRun, terminal: Terminal, timeoutMs: number): HandoffRequest {
  return { run, terminal, deadline: monotonicMs() + timeoutMs, awaiting: null };
}

/** Prepares to wait again after a handoff went out of date. The deadline stays, and this throws if it has passed. */
export function renewRequest(request: HandoffRequest, terminal: Terminal): HandoffRequest {
  if (monotonicMs() >= request.deadline) throw timedOut(request.run, "keeps getting new input");
  return { ...request, terminal };
}

/** Looks at the worker once, and asks it for a handoff if one is needed. */
async function advance(context: Context, previous: HandoffRequest): Promise<HandoffRequest> {
  const { client, team, runtime } = context;
  const { run } = previous;
  const terminal = client.watch.terminalsOf(team.coreId)?.get(previous.terminal.address) ?? previous.terminal;
  const request = { ...previous, terminal };

  const hasEnded = conditionOf(run, terminal).kind !== "running" || (run.process && !mayLive(runtime, run.process));
  if (hasEnded) return { ...request, awaiting: null };
  if (statusOf(terminal)?.state === "blocked") throw blocked(run, await screenTail(context, run));

  const settlement = settlementOf(context, run, terminal);
  if (settlement.kind === "settled") return { ...request, awaiting: null };
  if (settlement.kind === "pending") return { ...request, awaiting: settlement.awaiting };
  return ask(context, request);
}

/** Sends the request once, and again after each handoff that has gone out of date. */
function ask(context: Context, request: HandoffRequest): HandoffRequest {
  const { ledger } = context;
  const worker = workerOf(context, request.run);
  assertNotPaused(worker, request.run);
  assertHasFolder(worker, request.run);
  assertHasAdapter(context, worker, request);
  const afterHandoff = ledger.handoffs.latestWrittenBy(worker.id)?.id;
  let { sent } = request;
  if (sent === undefined || sent.afterHandoff !== afterHandoff) {
    sent = { messageId: postHandoffRequest(context, worker.id, requestText(worker)), afterHandoff };
  }
  const awaiting = ledger.messages.find(sent.messageId)?.deliveredMs
    ? "has read the request, but has saved no handoff"
    : "has not read the request for its handoff";
  return { ...request, sent, awaiting };
}

function requestText({ agent }: Worker): string {
  const how = isAgent(agent) ? "call intercom_report_handoff" : `run ${step("handoff", {}, "summary")}`;
  return `You are about to be closed. Bring your work to a safe point, then ${how} with ${WHAT_TO_WRITE}. Do nothing after that.`;
}

function assertNotPaused(worker: Worker, run: TerminalRun): void {
  const conversation = conversationOf(worker);
  if (conversation?.reader.runState(conversation) !== "paused") return;
  const message = `Not closed: ${describe(run)} was interrupted, and takes no mail until a person prompts it.`;
  throw new IntercomError("worker_blocked", message, {
    hint: hint`Type anything in its tab and close again, or close without a handoff: ${closeStep(run, { noHandoff: true })}.`,
  });
}

/** A turn that is under way may still read the request, so only an agent at rest is refused. */
function assertHasFolder(worker: Worker, run: TerminalRun): void {
  if (!hostOf(worker.agent).needsFolder || existsSync(worker.cwd)) return;
  const conversation = conversationOf(worker);
  if (conversation?.reader.runState(conversation) === "running") return;
  const message = `Not closed: the folder of ${describe(run)}, ${worker.cwd}, is gone, and it takes no mail without it.`;
  throw new IntercomError("worker_blocked", message, {
    hint: hint`Make that folder again and close again, or close without a handoff: ${closeStep(run, { noHandoff: true })}.`,
  });
}

function assertHasAdapter({ runtime }: Context, worker: Worker, { run, terminal }: HandoffRequest): void {
  if (adapterGap(runtime, worker, run, terminal) !== "missing") return;
  throw new IntercomError("worker_blocked", `Not closed: ${describe(run)} has no adapter, so no request reaches it.`, {
    hint: hint`Close without a handoff: ${closeStep(run, { noHandoff: true })}.`,
  });
}

function blocked(run: TerminalRun, screen: string): IntercomError {
  const message = `Not closed: ${describe(run)} is waiting for a person. Its screen ends:\n${screen}`;
  return new IntercomError("worker_blocked", message, {
    hint: hint`Answer it in its tab and close again, or close without a handoff: ${closeStep(run, { noHandoff: true })}.`,
    details: { screen },
  });
}

function timedOut(run: TerminalRun, awaiting: string): IntercomError {
  return new IntercomError("timeout", `Not closed in time: ${describe(run)} ${awaiting}.`, {
    hint: hint`It is still running. Close again with a longer ${flag("worker close", "timeout")} or, if it is hung, with ${closeStep(run, { noHandoff: true })}.`,
  });
}
