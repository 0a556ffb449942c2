import { IntercomError } from "../../base/errors.ts";
import { hint } from "../../base/next-step.ts";
import { shorten } from "../../base/text.ts";
import { pollUntil } from "../../base/wait.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import { describe, type EndedCondition } from "../../lifecycle/condition.ts";
import { closeStep } from "../../lifecycle/fence.ts";
import { livenessOf, mayLive, type ProcessIdentity } from "../../process/identity.ts";
import type { Context } from "../../team/context.ts";
import { workerOf } from "../../team/names.ts";
import { endDaemon } from "../daemon.ts";
import { saveLastScreenIfNeeded } from "../handoff.ts";
import { NOTHING_OBSERVED, type Observed, type Proof } from "./proofs.ts";

const EXIT_WAIT_MS = 3000;
/** Subprocesses get the same signal as the worker, and this long to act on it. */
const SUBPROCESS_WAIT_MS = 250;

export interface Survivor {
  readonly pid: number;
  readonly command: string;
}

export interface Exit {
  /** The proofs that were made, and no others. */
  readonly proofs: readonly Proof[];
  /** Its subprocesses that still run. */
  readonly survivors: readonly Survivor[];
}

/**
 * The end of step 6, once the terminal has ended. Saves the last screen if the worker left no current handoff, and
 * refuses to go on while the worker's own process still runs. It ends the agent's daemon, if there is one.
 */
export async function confirmExit(
  context: Context,
  run: TerminalRun,
  end: EndedCondition,
  { proofs, subprocesses }: Observed = NOTHING_OBSERVED,
): Promise<Exit> {
  await saveLastScreenIfNeeded(context, run);
  if (end.kind === "replaced") return { proofs, survivors: [] };

  const own = [run.process, workerOf(context, run).process].filter((process) => process !== null);
  const [survivor] = await aliveAfter(context, own, EXIT_WAIT_MS);
  if (survivor) throw stillRuns(run, survivor.pid);
  // An agent that still ran would start its daemon again.
  const daemon = await endDaemon(context, workerOf(context, run), run);
  if (daemon.kind === "running") throw stillRuns(run, daemon.pid);
  const seenGone = own.length > 0 && !own.some((process) => mayLive(context.runtime, process));
  const survivors = await aliveAfter(context, subprocesses, SUBPROCESS_WAIT_MS);
  return {
    proofs: [
      ...proofs,
      ...(seenGone ? (["process_gone"] as const) : []),
      ...(daemon.kind === "gone" ? (["daemon_gone"] as const) : []),
    ],
    survivors: survivors.map(({ pid, command }) => ({ pid, command: shorten(command, 200) })),
  };
}

function stillRuns(run: TerminalRun, pid: number): IntercomError {
  return new IntercomError(
    "wrong_state",
    `The terminal of ${describe(run)} has ended, but its process ${pid} still runs.`,
    {
      hint: hint`When that process has ended, ${closeStep(run)} finishes the close.`,
    },
  );
}

/** Waits up to `waitMs` for the processes to end, and returns those that have not. */
async function aliveAfter<T extends ProcessIdentity>(
  { runtime, signal }: Context,
  processes: readonly T[],
  waitMs: number,
): Promise<T[]> {
  const alive = (): T[] => processes.filter((process) => livenessOf(runtime, process) === "alive");
  await pollUntil(() => alive().length === 0 || undefined, waitMs, signal);
  return alive();
}
