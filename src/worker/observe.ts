import type { Terminal } from "../core-client/terminal.ts";
import { statusOf } from "../core-client/terminal.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { workerSlot } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { conditionOf } from "../lifecycle/condition.ts";
import { ifUnlocked } from "../lifecycle/fence.ts";
import { currentReport } from "../mail/instruction.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Terminals } from "../team/shared-watch.ts";
import { seenNow } from "./remote-state.ts";
import { type Evidence, stateOf } from "./state.ts";

/** A worker, with what the ledger and core show of it at one moment. */
export interface Observed {
  /** Its report is marked as outdated if an instruction is waiting for it. */
  readonly worker: Worker;
  /** Its current run, or its last. */
  readonly record: TerminalRun | undefined;
  /** Tells one dialog or error from the next. Undefined unless its program is seen to run. */
  readonly turn: string | undefined;
  readonly evidence: Evidence;
}

/** Without `terminals`, core is out of reach. */
export function observe(scope: TeamScope, saved: Worker, terminals: Terminals | undefined): Observed {
  const worker = { ...saved, report: currentReport(scope, saved) };
  const record = scope.ledger.records.latestOf(worker.id);
  const isOpen = record !== undefined && record.stage !== "closed";
  const address = isOpen && !record.remote ? record.terminal?.address : undefined;
  const condition = record && address ? conditionOf(record, terminals?.get(address)) : undefined;
  return {
    worker,
    record,
    turn:
      condition?.kind === "running"
        ? turnOf(condition.terminal)
        : (isOpen && seenNow(scope.runtime, worker)?.turn) || undefined,
    evidence: whileMade(scope, worker) ?? stateOf(scope.runtime, worker, record, terminals),
  };
}

/** A checkout and a set-up can take minutes, and the worker has no open record until they are done. */
function whileMade(scope: TeamScope, { worktreeStep, nameKey }: Worker): Evidence | undefined {
  if (!worktreeStep || worktreeStep.kind === "removal") return undefined;
  if (ifUnlocked(scope, { slot: workerSlot(nameKey) }, () => true)) return undefined;
  const detail = worktreeStep.kind === "setup" ? "setting up its worktree" : "checking out its worktree";
  return { state: "starting", sinceMs: null, detail };
}

/** Core's turn count rises whenever a program stops working. */
function turnOf(terminal: Terminal): string {
  return JSON.stringify([terminal.turn, statusOf(terminal)]);
}
