// Some agents have a daemon: a process that works for one agent alone, and that the end of the terminal doesn't end.
import { rmSync } from "node:fs";
import { systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { pollUntil } from "../base/wait.ts";
import type { DaemonSupport } from "../hosts/control.ts";
import { hostOf, isKnownHost } from "../hosts/registry.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { livenessOf, mayLive, type ProcessIdentity } from "../process/identity.ts";
import { descendants } from "../process/tree.ts";
import type { TeamScope } from "../team/scope.ts";

/** How long a daemon gets to end after SIGTERM, and then to vanish after SIGKILL. */
const GRACE_MS = 3000;

/** `none`: the worker has never had one. `running`: it could not be ended, or can't be seen from here. */
export type DaemonEnd = { readonly kind: "none" | "gone" } | { readonly kind: "running"; readonly pid: number };

/** Ends the daemon of a worker whose agent has ended, and removes its files. Only a proven identity gets a signal. */
export async function endDaemon(scope: TeamScope, worker: Worker, run: TerminalRun | undefined): Promise<DaemonEnd> {
  const { runtime, ledger } = scope;
  const support = isKnownHost(worker.agent) ? hostOf(worker.agent).daemon : undefined;
  const socket = support?.socketIn(run?.argv ?? []) ?? worker.daemon?.socket;
  if (support === undefined || socket === undefined || runtime.platform === "win32") return { kind: "none" };
  const running = await endDaemonAt(runtime, support, socket, worker.daemon?.process);
  if (running) return { kind: "running", pid: running.pid };
  if (worker.daemon) ledger.workers.update(worker, { daemon: null });
  return { kind: "gone" };
}

/**
 * Returns the daemon if it may still run. One can have started before any adapter could record it, or in place of one
 * that crashed, so the agent's own records are asked too.
 */
async function endDaemonAt(
  runtime: Runtime,
  support: DaemonSupport,
  socket: string,
  recorded: ProcessIdentity | undefined,
): Promise<ProcessIdentity | undefined> {
  const find = (): ProcessIdentity | undefined =>
    recorded && mayLive(runtime, recorded) ? recorded : support.serving(runtime, socket);
  for (const signal of ["SIGTERM", "SIGKILL", "SIGKILL"] as const) {
    const daemon = find();
    if (daemon === undefined || livenessOf(runtime, daemon) !== "alive") break;
    // A client of the socket would start a new daemon.
    const clients = descendants(runtime, daemon.pid).filter(({ command }) => command.includes(socket));
    for (const client of clients) send(client, "SIGKILL");
    send(daemon, signal);
    await pollUntil(() => !mayLive(runtime, daemon) || undefined, GRACE_MS);
  }
  const left = find();
  if (left === undefined) for (const file of support.files(socket)) rmSync(file, { force: true });
  return left;
}

function send({ pid }: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    // The next look shows whether it has ended.
    if (!["ESRCH", "EPERM"].includes(systemCodeOf(error) ?? "")) throw error;
  }
}
