// Has another machine run a worker: its start, a resume, or the rest of either.

import { IntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { isAgent } from "../hosts/registry.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { saveIntent } from "../lifecycle/open.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireAnchor } from "../team/coordinator.ts";
import { requireWorker, workerOf } from "../team/names.ts";
import { machineField, worktreeOf } from "../worker/remote-state.ts";
import type { Greeting, Resumed, ResumeOptions } from "../worker/resume.ts";
import { assertRoom, retireOrRefuse, slotOf } from "../worker/slot.ts";
import { stateOf } from "../worker/state.ts";
import type { InputOf } from "./actions.ts";
import { machineOfWorker } from "./call.ts";
import { fencedCall } from "./fenced-call.ts";
import { toLetter } from "./letters.ts";
import { assertRoomOn } from "./room.ts";
import { assertAnswers } from "./sync.ts";

interface Opening {
  readonly greeting: Greeting;
  /** Only `recover` may continue a run that is fenced there. */
  readonly isRecovery?: boolean;
}

export async function resumeRemote(
  context: Context,
  named: Worker,
  { greeting = "welcome" }: ResumeOptions = {},
): Promise<Resumed> {
  const { ledger } = context;
  const caller = requireAnchor(context, "resume a worker");
  await claimCoordinator(context);
  return withSlot(context, slotOf(named), async (existing) => {
    if (existing) assertNotFenced(existing);
    await assertAnswers(context, named, 0);
    const worker = requireWorker(context, named.id);
    const [machine, open] = [
      machineOfWorker(context, worker),
      ledger.records.inSlot(worker.teamId, slotOf(worker).slot),
    ];
    assertNotAbandoned(context, worker);
    if (open && open.workerId !== worker.id) await retireOrRefuse(context, open);
    const saveRun = (): TerminalRun => {
      assertRoom(context);
      assertRoomOn(context, machine);
      ledger.workers.update(worker, { forgotten: false });
      return saveRemoteIntent(context, worker, caller);
    };
    return openRemote(context, open?.workerId === worker.id ? open : ledger.durably(saveRun), { greeting });
  });
}

export function saveRemoteIntent(context: Context, worker: Worker, caller: TerminalRef): TerminalRun {
  const { id: workerId, name: title, cwd } = worker;
  const remote = { machine: machineOfWorker(context, worker).id, call: null };
  return saveIntent(
    context,
    { slot: slotOf(worker).slot, workerId, title, placement: "tab", cwd, env: {}, argv: [], remote },
    caller,
  );
}

/** `run` is a new intent, or the worker's open run. The caller holds the slot's lock. */
export async function openRemote(
  context: Context,
  run: TerminalRun,
  { greeting, isRecovery = false }: Opening,
): Promise<Resumed> {
  const { ledger } = context;
  const worker = workerOf(context, run);
  // If the open run has ended, the machine closes it, and the new one gets this id.
  const runId = run.stage === "run_pending" ? run.id : newId("r");
  const input = { worker: worker.id, run: runId, greeting, isRecovery, start: startOf(context, worker) };
  const { warnings, screen, alreadyEnded, conversationReopened, note } = await fencedCall(
    context,
    run,
    { inFlight: "run" },
    "open",
    input,
  ).catch((error: unknown) => {
    if (ledger.records.reread(run).ending === "refused") dropIfUnknownThere(context, worker.id);
    throw error;
  });

  const [current, record] = [workerOf(context, run), ledger.records.latestOf(worker.id) ?? run];
  const { id, name, agent, cwd } = current;
  const { state, detail } = stateOf(context.runtime, current, record, undefined);
  const started = {
    id,
    name,
    agent,
    ...machineField(current),
    terminal: record.terminal?.address ?? "",
    stage: record.stage,
    cwd,
  };
  return {
    ...started,
    worktree: worktreeOf(current),
    ...{ warnings, state, detail, conversationReopened, note },
    ...(screen !== undefined && { screen }),
    ...(alreadyEnded && { alreadyEnded }),
  };
}

/** Null once the machine has had the worker, so that one which was purged there never starts afresh. */
function startOf(context: Context, { id, name, agent, model, args, remote }: Worker): InputOf<"open">["start"] {
  const { ledger } = context;
  if (!remote?.start || ledger.records.one("workerId = ? AND terminal IS NOT NULL", id)) return null;
  const [mail, task] = [ledger.messages.taskOf(id), ledger.tasks.unsettledOf(id)];
  if (mail?.state === "queued" && !ledger.crossings.stepOf(remote.machine, mail.id))
    ledger.crossings.set(remote.machine, mail.id, "sent");
  return {
    ...remote.start,
    ...{ name, model, argv: args },
    agent: isAgent(agent) ? agent : null,
    homeTask: task ? { name: task.name, target: task.target } : null,
    task: mail ? toLetter(context, mail) : null,
  };
}

/** A worker that never ran would hide an older one of its name. It stays if the machine has kept its worktree. */
function dropIfUnknownThere({ ledger, team }: Context, workerId: string): void {
  const hasRun = ledger.records.one("workerId = ? AND ending IS NOT 'refused'", workerId) !== undefined;
  if (hasRun || ledger.workers.find(workerId)?.remote?.seen?.worktree) return;
  ledger.transaction(() => {
    ledger.messages.remove("teamId = ? AND recipient = ? AND state = 'queued'", team.id, workerId);
    ledger.workers.remove("id = ?", workerId);
  });
}

/** Its run there may still be open, and nothing here follows it any more. */
function assertNotAbandoned({ ledger }: Context, { id, name, remote }: Worker): void {
  if (ledger.records.latestOf(id)?.ending !== "abandoned" || remote?.seen?.state === "closed") return;
  throw new IntercomError("wrong_state", `Not resumed: ${name} was given up, and ${remote?.name} has not closed it.`, {
    hint: `Close it on ${remote?.name}, in the project's clone there, or start a new worker.`,
  });
}
