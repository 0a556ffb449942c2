// While a running worker is being closed, the ledger names its closer. Mail and `status` go by that.
import { becomeCloser, clearCloser, endLease } from "../../handoff/closer.ts";
import { ifLedgerAllows } from "../../ledger/faults.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import { callOffKilledClose, expectsClose, postCalledOff } from "../../mail/closing.ts";
import { workerOf } from "../../team/names.ts";
import { announce, type TeamScope } from "../../team/scope.ts";

export interface Closing {
  readonly run: TerminalRun;
  readonly worker: Worker;
  /** The newest message when the close began. Any later handoff request to the worker is this close's. */
  readonly lastMessageId: number;
}

export function beginClose(scope: TeamScope, run: TerminalRun): Closing {
  const worker = workerOf(scope, run);
  return scope.ledger.transaction(() => {
    callOffKilledClose(scope, worker);
    becomeCloser(scope, worker);
    return { run, worker, lastMessageId: scope.ledger.messages.lastId() };
  });
}

/** After a failure with no kill sent: lets input through again and, if the worker was asked, tells it to carry on. */
export function callOffClose(scope: TeamScope, { run, worker, lastMessageId }: Closing): void {
  ifLedgerAllows(() => {
    if (scope.ledger.records.reread(run).killSent) return;
    endLease(scope, worker);
    if (expectsClose(scope, worker.id, lastMessageId)) postCalledOff(scope, worker.id);
  });
}

export function endClose(scope: TeamScope, { worker }: Closing): void {
  ifLedgerAllows(() => clearCloser(scope, worker));
  announce(scope, worker.id);
}
