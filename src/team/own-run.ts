import { accessDenied, IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { pollUntil } from "../base/wait.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { identifySelf, sameProcess } from "../process/identity.ts";
import { ancestry } from "../process/tree.ts";

/** A worker's program can start before the command that launched it has core's answer and has recorded it. */
const RECORD_WAIT_MS = 15_000;

export type WorkerRun = TerminalRun & { readonly workerId: string };

/** The open record of the worker that this process belongs to, found by its launch token and proven by ancestry. */
export async function findOwnRun(
  runtime: Runtime,
  ledger: Ledger,
  signal?: AbortSignal,
): Promise<WorkerRun | undefined> {
  const launched = ledger.records.withToken(runtime.env.INTERCOM_TOKEN ?? "");
  if (!launched) return undefined;
  const settled = (): TerminalRun | undefined => {
    const record = ledger.records.reread(launched);
    return record.stage === "run_pending" ? undefined : record;
  };
  const record = launched.stage === "run_pending" ? await pollUntil(settled, RECORD_WAIT_MS, signal) : launched;
  if (record === undefined) {
    throw new IntercomError("fenced", `The start of ${launched.title} has not been confirmed.`, {
      hint: hint`The coordinator can finish it with ${step("recover", { id: launched.id })}. Then try again.`,
    });
  }
  return runsInside(runtime, record) ? record : undefined;
}

/** Whether this process is an open worker's program or descends from it. Inherited variables prove nothing. */
export function runsInside(runtime: Runtime, record: TerminalRun): record is WorkerRun {
  if (record.workerId === null || record.stage === "closed" || record.pid === null) return false;
  const inItsTerminal = runtime.env.HC_TERMINAL_ID === record.terminal?.address;
  // Windows gives no ancestry, so there the terminal's variables have to do.
  if (runtime.platform === "win32") return inItsTerminal;
  const { process, pid } = record;
  const self = identifySelf(runtime);
  if (inItsTerminal && process?.boot === self.boot && process.namespace !== self.namespace) {
    throw accessDenied(`the processes of worker ${record.title}`, undefined);
  }
  return ancestry(runtime, runtime.pid).some((ancestor) =>
    process ? sameProcess(ancestor, process) : inItsTerminal && ancestor.pid === pid,
  );
}
