import type { Runtime } from "../base/runtime.ts";
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { RemoteWorker } from "../ledger/remote.ts";
import type { Worker } from "../ledger/workers.ts";
import { conditionOf } from "../lifecycle/condition.ts";
import { identifySelf } from "../process/identity.ts";
import { adapterGap } from "../team/adapter.ts";
import type { Terminals } from "../team/shared-watch.ts";
import { whyUnheard } from "./remote-state.ts";

/** `blocked` means waiting for a person at a dialog. `lost` means ended by a reboot or by core. */
export type State = "starting" | "working" | "idle" | "blocked" | "exited" | "lost" | "closed" | "unknown";

export interface Evidence {
  readonly state: State;
  /** When the evidence dates from, if that is known. */
  readonly sinceMs: number | null;
  readonly detail: string | null;
  readonly exitCode?: number;
  /** The only evidence is the worker's own report, and `detail` says just that. */
  readonly fromReport?: true;
  /** It is idle because its last turn ended on an error. */
  readonly failed?: true;
  readonly noAdapter?: true;
}

const REBOOTED = "the machine has restarted";
/** A shutdown sends programs SIGHUP or SIGTERM. One that handles the signal exits with 128 plus its number. */
const SHUTDOWN_SIGNALS = [1, 15];

/** A worker's state, from evidence alone: silence is `unknown`. Without `terminals`, core is out of reach. */
export function stateOf(
  runtime: Runtime,
  worker: Worker,
  record: TerminalRun | undefined,
  terminals: Terminals | undefined,
): Evidence {
  if (record === undefined)
    return { state: "closed", sinceMs: worker.createdMs, detail: worker.imported ? "imported" : null };
  if (record.stage === "closed") {
    return { state: "closed", sinceMs: record.closedMs, detail: record.ending === "abandoned" ? "abandoned" : null };
  }
  if (worker.remote) return remoteState(runtime, worker.remote, record);
  if (record.terminal === null) return { state: "starting", sinceMs: record.startedMs, detail: null };
  if (terminals === undefined) {
    return record.programEnd ?? { state: "unknown", sinceMs: null, detail: "its core is out of reach" };
  }

  const condition = conditionOf(record, terminals.get(record.terminal.address));
  if (condition.kind === "running") return liveState(runtime, worker, record, condition.terminal);
  if (record.programEnd) return record.programEnd;
  if (condition.kind === "finished") return endedState(runtime, record, condition.terminal);
  if (condition.kind === "replaced") return { state: "lost", sinceMs: null, detail: condition.why };
  if (record.stage === "attach_pending") return { state: "starting", sinceMs: record.startedMs, detail: null };
  return ranBeforeReboot(runtime, record)
    ? { state: "lost", sinceMs: null, detail: REBOOTED }
    : { state: "exited", sinceMs: null, detail: "core no longer lists its terminal" };
}

/** For an open run on another machine. Silence never counts as an end. */
function remoteState(runtime: Runtime, remote: RemoteWorker, record: TerminalRun): Evidence {
  if (record.programEnd) return record.programEnd;
  const why = whyUnheard(runtime, remote);
  if (why) return { state: "unknown", sinceMs: remote.trouble?.sinceMs ?? null, detail: why.replace(/\.$/, "") };
  if (remote.seen === null || record.terminal === null)
    return { state: "starting", sinceMs: record.startedMs, detail: null };
  const { state, sinceMs, detail, exitCode, fromReport, failed, noAdapter } = remote.seen;
  // A call that is not settled yet has closed it there.
  if (state === "closed") return { state: "unknown", sinceMs, detail: `closed on ${remote.name}` };
  return { state, sinceMs, detail, exitCode, fromReport, failed, noAdapter };
}

function liveState(runtime: Runtime, worker: Worker, record: TerminalRun, terminal: Terminal): Evidence {
  const gap = adapterGap(runtime, worker, record, terminal);
  if (gap === "awaited") return { state: "starting", sinceMs: record.startedMs, detail: null };
  if (gap === "missing")
    return { state: "unknown", sinceMs: null, detail: "it has no adapter, and gets no mail", noAdapter: true };
  const status = statusOf(terminal);
  const sinceMs = terminal.status_ms;
  const said = status?.msg || status?.title || null;
  switch (status?.state) {
    case "blocked":
      return { state: "blocked", sinceMs, detail: [status.kind, said].filter(Boolean).join(": ") || null };
    case "working":
      return { state: "working", sinceMs, detail: said };
    case "error":
      return { state: "idle", sinceMs, detail: said ? `error: ${said}` : "error", failed: true };
    case "idle":
    case "done":
      return { state: "idle", sinceMs, detail: null };
  }
  if (worker.activity) return { state: worker.activity, sinceMs: worker.activityMs, detail: null };
  const { report } = worker;
  if (report && report.atMs >= record.startedMs) {
    const state = report.status === "working" ? "working" : "idle";
    if (report.outdated && state === "idle") {
      return { state: "unknown", sinceMs: null, detail: "running, and has not reported since its last instruction" };
    }
    return { state, sinceMs: report.atMs, detail: "by its report", fromReport: true };
  }
  return { state: "unknown", sinceMs: record.startedMs, detail: "running, and has reported nothing" };
}

function endedState(runtime: Runtime, record: TerminalRun, terminal: Terminal): Evidence {
  const { reason, exit_code, signal, finished_ms: sinceMs } = terminal;
  if (reason !== null && reason !== "exited" && reason !== "killed") {
    return { state: "lost", sinceMs, detail: reason.replaceAll("_", " ") };
  }
  // On Linux without systemd, core records a shutdown as a plain exit.
  const asInShutdown =
    reason !== "killed" && SHUTDOWN_SIGNALS.some((each) => signal === each || exit_code === 128 + each);
  if (asInShutdown && ranBeforeReboot(runtime, record)) return { state: "lost", sinceMs, detail: REBOOTED };
  if (exit_code !== null) return { state: "exited", sinceMs, detail: `exit code ${exit_code}`, exitCode: exit_code };
  return { state: "exited", sinceMs, detail: reason === "killed" ? "killed" : `signal ${signal ?? "unknown"}` };
}

function ranBeforeReboot(runtime: Runtime, { process }: TerminalRun): boolean {
  const { boot } = identifySelf(runtime);
  return Boolean(process?.boot && boot) && process?.boot !== boot;
}
