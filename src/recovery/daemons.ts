import { IntercomError } from "../base/errors.ts";
import { commandLine, step } from "../base/next-step.ts";
import type { Worker } from "../ledger/workers.ts";
import { ifUnlocked, withSlot } from "../lifecycle/fence.ts";
import { livenessOf, mayLive } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { findWorker, isWorkerId, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { endDaemon } from "../worker/daemon.ts";
import { slotOf } from "../worker/slot.ts";
import { noRecord } from "./no-record.ts";
import type { Examination, Pending, PendingWork, Recoverable, Recovered, Recovery } from "./recoverable.ts";

const PREFIX = "daemon-";

/** Daemons that have outlived their agents. Each goes by its worker's id, after a prefix. */
export const daemons: Recoverable = {
  accepts: (id) => id.startsWith(PREFIX) && isWorkerId(id.slice(PREFIX.length)),
  list,
  examine,
  recover,
};

function list(scope: TeamScope): PendingWork {
  const unfinished = scope.ledger.workers
    .withDaemon(scope.team.id)
    .filter((worker) => hasStrayDaemon(scope, worker))
    .flatMap((worker) => ifUnlocked(scope, slotOf(worker), () => viewPending(worker)) ?? []);
  return { fences: [], unfinished };
}

async function examine(context: Context): Promise<Examination> {
  const evidence = ["Continuing ends that process, and nothing else."];
  return { fences: [], unfinished: list(context).unfinished.map((each) => ({ ...each, evidence })), otherCores: [] };
}

async function recover(context: Context, id: string, { abandon }: Recovery): Promise<Recovered> {
  const named = findWorker(context, id.slice(PREFIX.length));
  if (named === undefined) throw noRecord(context.team.root, id);
  const outcome = await withSlot(context, slotOf(named), async (): Promise<Recovered["outcome"]> => {
    const worker = requireWorker(context, named.id);
    if (!hasStrayDaemon(context, worker)) return "nothing_to_do";
    if (abandon) {
      context.ledger.workers.update(worker, { daemon: null });
      return "abandoned";
    }
    const end = await endDaemon(context, worker, undefined);
    if (end.kind !== "running") return "closed";
    throw new IntercomError("wrong_state", `Process ${end.pid} could not be ended.`, { hint: "End it yourself." });
  });
  return { id, subject: subjectOf(named), outcome, terminal: null, stage: null, note: null };
}

function hasStrayDaemon({ runtime }: TeamScope, { daemon, process }: Worker): boolean {
  return !!daemon && !(process && mayLive(runtime, process)) && livenessOf(runtime, daemon.process) === "alive";
}

function viewPending(worker: Worker): Pending {
  const id = `${PREFIX}${worker.id}`;
  const why = `Its agent has ended, and process ${worker.daemon?.process.pid} still runs for it.`;
  return {
    id,
    subject: subjectOf(worker),
    terminal: null,
    stage: null,
    why,
    command: commandLine(step("recover", { id })),
  };
}

function subjectOf({ name }: Worker): string {
  return `the daemon of ${name}`;
}
