// An agent without its adapter looks idle to core, but gets no mail and can't report.
import { elapsedSince } from "../base/clock.ts";
import type { Runtime } from "../base/runtime.ts";
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import { hostOf, isAgent } from "../hosts/registry.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { mayLive, sameProcess } from "../process/identity.ts";

/** How long an adapter may take once its agent shows itself ready, and while the agent shows nothing. */
const DUE_AFTER_READY_MS = 15_000;
const DUE_AFTER_LAUNCH_MS = 60_000;

/**
 * `awaited`: the running worker has no adapter yet. `missing`: one is overdue. Undefined if it has one or needs none,
 * and while its agent is busy or at a dialog.
 */
export function adapterGap(
  runtime: Runtime,
  worker: Worker,
  record: TerminalRun,
  terminal: Terminal,
): "awaited" | "missing" | undefined {
  const state = statusOf(terminal)?.state;
  if (state === "blocked" || !lacksAdapter(runtime, worker, record)) return undefined;
  // An agent that was killed leaves its last status behind, so only one that never bound can be at work.
  if (worker.process === null && (state === "working" || state === "error")) return undefined;
  const sinceMs = Math.max(record.startedMs, terminal.status_ms ?? 0, worker.activityMs ?? 0);
  const waitedMs = elapsedSince(runtime, { sinceMs });
  return waitedMs < (state || worker.process ? DUE_AFTER_READY_MS : DUE_AFTER_LAUNCH_MS) ? "awaited" : "missing";
}

/** Whether the worker is an agent whose adapter never bound or has ended, or that has ended under a wrapper which still runs. */
export function lacksAdapter(runtime: Runtime, { agent, process, steeredBy }: Worker, record: TerminalRun): boolean {
  if (!isAgent(agent)) return false;
  if (process === null || (steeredBy && !mayLive(runtime, steeredBy) && mayLive(runtime, process))) return true;
  return record.process !== null && !sameProcess(process, record.process) && !mayLive(runtime, process);
}

/** What to say of such a worker: the consequence, the cause if it can be found, and a way on. */
export async function explainNoAdapter(runtime: Runtime, { name, agent, cwd, process }: Worker): Promise<string> {
  const anew = "close it without a handoff and resume it";
  if (process && mayLive(runtime, process))
    return `Intercom's server in ${name} has ended, so it gets no mail. Restart that server in its tab, or ${anew}.`;
  if (process)
    return `The agent in ${name} has ended while its terminal runs on, so it gets no mail. If it does not come back, ${anew}.`;
  const obstacle = await hostOf(agent).adapterObstacle?.(runtime, cwd);
  const wayOn = obstacle
    ? `${obstacle} Change that, then ${anew}.`
    : `Look at its tab. If it is not just slow, ${anew}.`;
  return `No adapter has come up in ${name}, so it gets no mail, not even its task. ${wayOn}`;
}
