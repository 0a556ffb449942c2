// A call that starts or stops a worker. Its id is saved on the run first, and stays there as a fence unless the
// machine answers. The caller holds the slot's lock.

import type { TerminalRun } from "../ledger/records.ts";
import { archive } from "../lifecycle/archive.ts";
import { isDefinite } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import type { InputOf, ResultOfAction } from "./actions.ts";
import { callAbout, machineOfWorker } from "./call.ts";
import { mirrorRun } from "./mirror.ts";
import type { Shown } from "./protocol.ts";

/** What the run is while the call is under way. */
type Mark = Pick<TerminalRun, "inFlight"> & Partial<Pick<TerminalRun, "stage" | "closeOptions">>;

export async function fencedCall<Name extends "open" | "prepare" | "commit">(
  context: Context,
  run: TerminalRun,
  mark: Mark,
  name: Name,
  input: InputOf<Name>,
): Promise<ResultOfAction<Name>> {
  const { ledger } = context;
  const worker = workerOf(context, run);
  const { id: machine } = machineOfWorker(context, worker);
  const before = ledger.records.reread(run);
  let isAnswered = false;
  const onSending = (id: string): void => {
    ledger.records.update(before, {
      ...mark,
      remote: { machine, call: { id, kind: name === "open" ? "open" : "close" } },
    });
  };
  const onAnswer = (shown: Shown | undefined): void => {
    isAnswered = true;
    settleCall(context, run, shown);
    if (shown?.run?.id !== run.id) takeBackIntent(context, run);
  };
  try {
    return await callAbout(context, worker, name, input, { onSending, onAnswer });
  } catch (error) {
    if (!isAnswered && isDefinite(error)) {
      const { stage, inFlight, closeOptions, remote } = before;
      ledger.records.update(ledger.records.reread(run), { stage, inFlight, closeOptions, remote });
      // In a recovery, the machine may have the run from the first call.
      if (!input.isRecovery) takeBackIntent(context, run);
    }
    throw error;
  }
}

/** Ends the fence of a call that is known to be over. A start that the machine lacks stays `run_pending`. */
export function settleCall(scope: TeamScope, run: TerminalRun, shown: Shown | undefined): void {
  const { ledger } = scope;
  ledger.durably(() => {
    const current = ledger.records.reread(run);
    if (current.remote) ledger.records.update(current, { remote: { ...current.remote, call: null } });
    mirrorRun(scope, workerOf(scope, run).id, shown);
  });
}

function takeBackIntent(scope: TeamScope, run: TerminalRun): void {
  const current = scope.ledger.records.reread(run);
  if (current.stage === "run_pending") archive(scope, current, "refused");
}
