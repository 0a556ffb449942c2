import { IntercomError, messageOf } from "../base/errors.ts";
import { commandLine, forPerson, hint, step } from "../base/next-step.ts";
import { readTerminals } from "../core-client/inventory.ts";
import type { LayoutDocument } from "../doc-adapter/document.ts";
import { isReferenced } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { NO_TERMINAL } from "../ledger/records.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { archive } from "../lifecycle/archive.ts";
import { closeMonitorRun } from "../lifecycle/close.ts";
import { conditionOf, currentCondition, describe } from "../lifecycle/condition.ts";
import { abandonStep, closeStep, readIfUnlocked, STEP_NAMES, withSlot } from "../lifecycle/fence.ts";
import { continueOpen } from "../lifecycle/open.ts";
import { terminalWithToken } from "../lifecycle/run.ts";
import { livenessOf } from "../process/identity.ts";
import { askMachines } from "../remote/around.ts";
import type { Context } from "../team/context.ts";
import { requireTerminal } from "../team/coordinator.ts";
import { workerOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Terminals } from "../team/shared-watch.ts";
import { closeRun, DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import { noRecord } from "./no-record.ts";
import type { Examination, Examined, Pending, PendingWork, Recoverable, Recovered, Recovery } from "./recoverable.ts";

/** A machine that is only slow must not be offered to be given up. */
const MACHINES_MS = 5000;

/** Starts and closes, of a worker or the monitor, that stopped part of the way. */
export const terminalRuns: Recoverable = { accepts: (id) => id.startsWith("r"), list, examine, recover };

function list(scope: TeamScope): PendingWork {
  const stopped = scope.ledger.records
    .open(scope.team.id)
    .filter(isPending)
    .flatMap((record) => readIfUnlocked(scope, record) ?? [])
    .filter(isPending);
  return {
    fences: stopped.filter(({ inFlight }) => inFlight !== null).map(viewPending),
    unfinished: stopped.filter(({ inFlight }) => inFlight === null).map(viewPending),
  };
}

async function examine(context: Context): Promise<Examination> {
  const { ledger, team } = context;
  const current = await askMachines(context, { limitMs: MACHINES_MS });
  const { fences, unfinished } = list(context);
  const core = await context.core();
  const [terminals, { document }] = await Promise.all([readTerminals(core), readLayout(core)]);
  const examined = async (pending: Pending): Promise<Examined> => {
    const record = ledger.records.find(pending.id);
    if (record?.remote)
      return { ...pending, evidence: await (await import("./remote-runs.ts")).remoteEvidence(context, record) };
    return {
      ...pending,
      evidence: record ? [...coreEvidence(record, terminals, document), ...processEvidence(context, record)] : [],
    };
  };
  const otherCores = ledger.teams.many("root = ? AND id <> ?", team.root, team.id).flatMap(({ id, coreId }) =>
    ledger.records.open(id).map((record) => ({
      ...viewPending(record),
      why: `It belongs to core ${coreId}. If that core still runs, name it with --socket.`,
      command: commandLine(abandonStep(record)),
      evidence: processEvidence(context, record),
    })),
  );
  const [examinedFences, examinedUnfinished] = await Promise.all([
    Promise.all(fences.map(examined)),
    Promise.all(unfinished.map(examined)),
  ]);
  return {
    fences: examinedFences,
    unfinished: examinedUnfinished,
    otherCores: [...otherCores, ...outOfReach(context, current)],
  };
}

/** The open workers of machines that can't be used. Only a person knows whether such a machine is gone for good. */
function outOfReach(scope: TeamScope, current: (worker: Worker) => Worker): Examined[] {
  return scope.ledger.records.open(scope.team.id).flatMap((record) => {
    const { name: machine, trouble } =
      (record.remote && !isPending(record) && current(workerOf(scope, record)).remote) || {};
    if (!trouble) return [];
    const evidence = ["It may still run. If its machine comes back, nothing needs to be done."];
    return { ...viewPending(record), machine, why: trouble.text, command: commandLine(abandonStep(record)), evidence };
  });
}

function recover(context: Context, id: string, recovery: Recovery): Promise<Recovered> {
  const found = requireRecord(context, id, recovery.abandon);
  return withSlot(context, { slot: found.slot, subject: describe(found), teamId: found.teamId }, async () => {
    const record = context.ledger.records.reread(found);
    const { outcome, note = null } = await continueOrAbandon(context, record, recovery);
    // A resume on another machine can leave a newer run in its place.
    const after =
      (record.remote && context.ledger.records.latestOf(record.workerId ?? "")) ||
      context.ledger.records.reread(record);
    return {
      id,
      subject: describe(after),
      outcome,
      terminal: after.terminal?.address ?? null,
      stage: after.stage,
      note,
    };
  });
}

async function continueOrAbandon(
  context: Context,
  record: TerminalRun,
  { abandon, noHandoff, ignore }: Recovery,
): Promise<{ outcome: Recovered["outcome"]; note?: string | null }> {
  const remote = record.remote && (await import("./remote-runs.ts"));
  if (abandon && record.stage !== "closed") {
    await remote?.callOffIfReachable(context, record);
    archive(context, record, "abandoned");
    return { outcome: "abandoned", note: "No terminal or pane was touched, and its handoffs are kept." };
  }
  if (!isPending(record)) return { outcome: "nothing_to_do" };
  const asked = record.closeOptions;
  const options = { noHandoff: noHandoff || asked?.noHandoff === true, ignore: [...(asked?.ignore ?? []), ...ignore] };
  if (remote) return remote.continueRemote(context, record, options);
  if (record.stage !== "close_pending") {
    const { record: opened } = await continueOpen(context, record, anchorFor(context, record));
    const runs = (await currentCondition(context, opened)).kind === "running";
    return {
      outcome: "opened",
      note: runs ? null : `Its program has already ended: ${closeStep(opened)} closes it.`,
    };
  }
  const closed = await (record.workerId === null
    ? closeMonitorRun(context, record, options)
    : closeRun(context, record, { ...options, timeoutMs: DEFAULT_TIMEOUT_S * 1000 }));
  return { outcome: "closed", note: closed.note };
}

/** The terminal that the new pane is placed by. For the monitor, that is always the current coordinator's. */
function anchorFor(context: Context, record: TerminalRun): TerminalRef {
  if (context.team.counter || context.caller.atHome) return NO_TERMINAL;
  const coordinator = context.ledger.teams.find(context.team.id)?.seat;
  const anchor = record.workerId === null ? coordinator : (context.caller.terminal ?? coordinator);
  return anchor ?? requireTerminal(context, "place a pane");
}

function requireRecord({ ledger, team }: Context, id: string, abandon: boolean): TerminalRun {
  const record = ledger.records.find(id);
  const owner = record && ledger.teams.find(record.teamId);
  if (record === undefined || owner?.root !== team.root) throw noRecord(team.root, id, owner?.root);
  if (owner.id === team.id && record.remote?.machine === VIA_HOME) {
    throw new IntercomError(
      "not_allowed",
      `${record.title} runs on another machine, and only its home can recover it.`,
      {
        hint: `Give the command on ${owner.home?.name ?? "that machine"}.`,
      },
    );
  }
  if (owner.id === team.id || abandon) return record;
  throw new IntercomError("wrong_state", `${id} belongs to core ${owner.coreId}, and this is core ${team.coreId}.`, {
    hint: hint`${forPerson("Name its core with --socket or, if", "If")} that core is gone, give it up: ${abandonStep(record)}.`,
  });
}

function coreEvidence(record: TerminalRun, terminals: Terminals, document: LayoutDocument): string[] {
  if (record.terminal === null) {
    const found = terminalWithToken(terminals.values(), record);
    return [
      found
        ? `Core has its terminal: ${found.address} is ${found.state}.`
        : "Core has no terminal with its token, so continuing starts one.",
    ];
  }
  const { address } = record.terminal;
  const condition = conditionOf(record, terminals.get(address));
  const terminal = {
    running: `${address} is live.`,
    finished: `${address} has finished.`,
    missing: `Core no longer lists ${address}.`,
    replaced: `${condition.kind === "replaced" && condition.why}.`,
  }[condition.kind];
  const kill =
    record.killSent && condition.kind === "running"
      ? ["A kill may have been sent. Continuing checks everything again, and sends one."]
      : [];
  return [terminal, paneEvidence(document, address), ...kill];
}

function paneEvidence(document: LayoutDocument, address: string): string {
  try {
    return isReferenced(document, address) ? "It has a pane." : "It has no pane.";
  } catch (error) {
    return messageOf(error);
  }
}

function processEvidence({ runtime }: Context, { process }: TerminalRun): string[] {
  if (process === null) return [];
  const words = {
    alive: "is running",
    gone: "has ended",
    reused: "has ended, and another has its id",
    unknown: "can't be seen from here",
  };
  return [`Its process, ${process.pid}, ${words[livenessOf(runtime, process)]}.`];
}

function isPending({ stage, inFlight }: TerminalRun): boolean {
  return inFlight !== null || (stage !== "submitted" && stage !== "closed");
}

function viewPending(record: TerminalRun): Pending {
  const { id, stage, inFlight } = record;
  const operation = stage === "close_pending" ? "close" : "start";
  return {
    id,
    subject: describe(record),
    terminal: record.terminal?.address ?? null,
    stage,
    why: record.remote?.call
      ? `Its machine has not said what became of its ${operation}.`
      : inFlight
        ? `A command ended while ${STEP_NAMES[inFlight]}.`
        : `Its ${operation} is not finished.`,
    command: commandLine(step("recover", { id })),
  };
}
