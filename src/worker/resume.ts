import { existsSync } from "node:fs";
import { IntercomError } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { readInventory } from "../core-client/inventory.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { closeOwned } from "../lifecycle/close.ts";
import { conditionIn, describe } from "../lifecycle/condition.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { continueOpen, openOwned, preflight, saveIntent } from "../lifecycle/open.ts";
import { withdrawCloseMail } from "../mail/closing.ts";
import { store } from "../mail/post.ts";
import { mayLive } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireTerminal } from "../team/coordinator.ts";
import { requireWorker } from "../team/names.ts";
import { realFolder } from "../team/root.ts";
import { awaitArrival, type Started } from "./arrival.ts";
import { WorkerGuard } from "./close/guard.ts";
import { hostOf } from "./hosts/hosts.ts";
import { intentFor } from "./plan.ts";
import { assertRoom, retireOrRefuse, slotOf } from "./slot.ts";
import { stateOf } from "./state.ts";
import { checkTranscript } from "./transcript.ts";

export interface Resumed extends Started {
  /** False for a command worker, and for an agent that never had a conversation to reopen. */
  readonly conversationReopened: boolean;
  /** What was left of its old terminal. */
  readonly note: string | null;
}

/** Runs a closed, exited or lost worker again, in its own conversation, with its handoff and its unread mail. */
export async function resumeWorker(context: Context, named: Worker, onPlaced?: () => void): Promise<Resumed> {
  const { ledger } = context;
  const caller = requireTerminal(context, "resume a worker");
  await claimCoordinator(context);
  return withSlot(context, slotOf(named), async (existing) => {
    const worker = requireWorker(context, named.id);
    if (existing) assertNotFenced(existing);
    let own = existing?.workerId === worker.id ? existing : undefined;
    if (own?.stage === "attach_pending") {
      const { record, ended } = await continueOpen(context, own, caller);
      if (!ended)
        return { ...(await awaitArrival(context, record)), conversationReopened: worker.transcriptSeen, note: null };
      own = record;
    }
    if (own) await assertEnded(context, own);
    assertNobodyHolds(context, worker);
    const warnings = await restoredWorktree(context, worker);
    assertHasFolder(context, worker);
    const transcript = transcriptToReopen(worker);
    const intent = intentFor(context, worker, transcript);
    await preflight(context, intent, caller);

    const note = own ? await clearAway(context, own) : null;
    if (existing && !own) await retireOrRefuse(context, existing);
    const record = ledger.durably(() => {
      assertRoom(context);
      prepareNewRun(context, worker, transcript !== null);
      return saveIntent(context, intent, caller);
    });
    const placed = await openOwned(context, record);
    onPlaced?.();
    const started = await awaitArrival(context, placed, warnings);
    return { ...started, conversationReopened: transcript !== null, note };
  });
}

/** Nothing here can see pi-intercom's terminals, and two agents that append to one transcript would corrupt it. */
export function assertOldSessionsEnded(workers: readonly Worker[]): void {
  const names = workers.filter(({ imported }) => imported).map(({ name }) => name);
  if (names.length === 0) return;
  const message = `${names.join(", ")} came from pi-intercom, and Intercom can't tell whether the old Pi session still runs. Two would corrupt one conversation.`;
  throw new IntercomError("confirmation_required", message, {
    hint: "Once you have seen that it has ended, resume again with --yes.",
  });
}

/** The open workers that a reboot, or the loss of core's terminals, has ended. */
export async function lostWorkers(context: Context): Promise<Worker[]> {
  const { ledger, runtime, team } = context;
  const { terminals } = await readInventory(await context.core());
  return ledger.workers
    .open(team.id)
    .filter((worker) => stateOf(runtime, worker, ledger.records.latestOf(worker.id), terminals).state === "lost");
}

async function restoredWorktree(context: Context, { worktree, cwd }: Worker): Promise<string[]> {
  return worktree ? (await import("./worktree.ts")).restoreWorktree(context, worktree, cwd) : [];
}

/** A worktree that `forget` removed is gone for good, and a later worker may have been given its path. */
function assertHasFolder({ ledger, runtime }: Context, { id, name, cwd, createdMs }: Worker): void {
  const heir = ledger.workers
    .many("worktree IS NOT NULL AND createdMs > ?", createdMs)
    .find(({ worktree }) => worktree && isInside(worktree.path, cwd));
  if (heir === undefined && existsSync(cwd)) return void realFolder(runtime, cwd, "working folder");
  const why = heir ? `is now the worktree of ${heir.name} (${heir.id})` : "is gone";
  const anew = `a new worker and give it the handoff from \`intercom worker show ${id}\`.`;
  throw new IntercomError("wrong_state", `Not resumed: the folder of ${name}, ${cwd}, ${why}.`, {
    hint: heir ? `Start ${anew}` : `Make that folder again, or start ${anew}`,
  });
}

async function assertEnded(context: Context, record: TerminalRun): Promise<void> {
  if (conditionIn(await readInventory(await context.core()), record).kind !== "running") return;
  throw new IntercomError("wrong_state", `${describe(record)} is already running.`, {
    hint: "Send it a message instead.",
  });
}

/** Saves the old run's last screen and removes its dead pane. */
async function clearAway(context: Context, record: TerminalRun): Promise<string | null> {
  const options = { noHandoff: false, ignore: [] };
  return (await closeOwned(context, record, options, new WorkerGuard(context, record, false))).note;
}

/** Two agents that append to one transcript would corrupt it, and not every host prevents that. */
function assertNobodyHolds({ ledger, runtime }: Context, worker: Worker): void {
  const others = worker.conversation === null ? [] : ledger.conversations.holdersOf(worker.conversation);
  const holder = [worker.process, ledger.records.latestOf(worker.id)?.process, ...others].find(
    (process) => process && mayLive(runtime, process),
  );
  if (!holder) return;
  throw new IntercomError("busy", `Process ${holder.pid} still holds the conversation of ${worker.name}.`, {
    hint: "End that process, then resume again.",
  });
}

function transcriptToReopen({ id, name, agent, transcript, conversation, transcriptSeen }: Worker): string | null {
  if (agent === "command" || transcript === null || conversation === null) return null;
  const check = checkTranscript(hostOf(agent), transcript, conversation);
  if (check.kind === "ours") return transcript;
  if (check.kind === "absent" && !transcriptSeen) return null;
  const why = check.kind === "other" ? check.why : "is gone";
  throw new IntercomError("identity_changed", `Not resumed: the transcript of ${name}, ${transcript}, ${why}.`, {
    hint: `Restore the file, or start a new worker and give it the handoff from \`intercom worker show ${id}\`.`,
  });
}

function prepareNewRun(context: Context, worker: Worker, transcriptSeen: boolean): void {
  const { ledger, team } = context;
  const cleared = { process: null, activity: null, activityMs: null, closer: null, leaseUntilMs: null };
  ledger.workers.update(worker, { ...cleared, transcriptSeen, imported: false, forgotten: false });
  ledger.workers.raiseEpoch(worker.id);
  withdrawCloseMail(context, worker.id);
  ledger.messages.withdrawKind(worker.id, team.id, "handoff");
  const address = { sender: INTERCOM, recipient: worker.id };
  // A message of its own, as this run may be refused or read nothing, and the next replaces the welcome.
  if (worker.imported) store(context, { ...address, kind: "notice", text: introduction(worker) });
  store(context, { ...address, kind: "handoff", text: welcomeBack(context, worker) });
}

function introduction({ task }: Worker): string {
  const moved = "You have moved from pi-intercom to Intercom, so use the tools that you have now.";
  return task ? `${moved} Your description was:\n${task}` : moved;
}

function welcomeBack({ ledger }: Context, worker: Worker): string {
  const latest = ledger.handoffs.latestOf(worker.id);
  const written = ledger.handoffs.latestWrittenBy(worker.id);
  return [
    "You have been resumed. Any earlier request to hand off and stop no longer stands.",
    written && `Your last handoff:\n${written.summary}`,
    latest?.mechanical && `You ended without a current handoff. Your last screen:\n${latest.summary}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
