import { existsSync } from "node:fs";
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { isInside } from "../base/paths.ts";
import { introduction } from "../compat/resume.ts";
import { readTerminals } from "../core-client/inventory.ts";
import { resetForNewRun } from "../handoff/closer.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { archive } from "../lifecycle/archive.ts";
import { addressOf, currentCondition, describe } from "../lifecycle/condition.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { hasPane } from "../lifecycle/layout.ts";
import { continueOpen, openOwned, preflight, saveIntent } from "../lifecycle/open.ts";
import { reopeningOnRefusal } from "../lifecycle/reopen.ts";
import { withdrawCloseMail } from "../mail/closing.ts";
import { store } from "../mail/post.ts";
import { mayLive } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireAnchor } from "../team/coordinator.ts";
import { requireWorker } from "../team/names.ts";
import { realFolder } from "../team/root.ts";
import { awaitArrival, type Started } from "./arrival.ts";
import { closeEnded } from "./close/ended.ts";
import { conversationOf } from "./conversation.ts";
import { intentFor } from "./plan.ts";
import { assertRoom, retireOrRefuse, slotOf } from "./slot.ts";
import { stateOf } from "./state.ts";
import { isUnfinishedStart } from "./worktree-step.ts";

export interface Resumed extends Started {
  /** False for a command worker, and for an agent that never had a conversation to reopen. */
  readonly conversationReopened: boolean;
  /** What was left of its old terminal. */
  readonly note: string | null;
}

/** `continue` also tells it to go on with its work. `none` doesn't wake it, unless it must learn of its handoff. */
export type Greeting = "welcome" | "continue" | "none";

export interface ResumeOptions {
  readonly onPlaced?: () => void;
  readonly greeting?: Greeting;
  /** The id that the team's home has given the new run. */
  readonly runId?: string;
}

const CUT_OFF =
  "Your program was ended in the middle of your work, as by a restart of the machine. Look at what is done already, continue, and report when you have finished.";

/**
 * Runs a closed, exited or lost worker again, in its own conversation, with its handoff and its unread mail. One that
 * is running without a tab only gets a tab.
 */
export async function resumeWorker(
  context: Context,
  named: Worker,
  { onPlaced, greeting = "welcome", runId }: ResumeOptions = {},
): Promise<Resumed> {
  const { ledger } = context;
  const caller = requireAnchor(context, "resume a worker");
  await claimCoordinator(context);
  return withSlot(context, slotOf(named), async (existing) => {
    const worker = requireWorker(context, named.id);
    if (existing) assertNotFenced(existing);
    let own = existing?.workerId === worker.id ? existing : undefined;
    if (own && (own.stage === "attach_pending" || (await runsWithoutPane(context, own)))) {
      const { record, ended } = await continueOpen(context, own, caller, onPlaced);
      if (!ended)
        return { ...(await awaitArrival(context, record)), conversationReopened: worker.transcriptSeen, note: null };
      own = record;
    }
    if (own) await assertEnded(context, own);
    assertConversationFree(context, worker);
    const warnings = await restoredWorktree(context, worker);
    assertHasFolder(context, worker);
    const transcript = transcriptToReopen(worker);
    const intent = { ...(await intentFor(context, worker, transcript)), id: runId };
    await preflight(context, intent, caller);

    const note = own ? await closeOldRun(context, own) : null;
    if (existing && !own) await retireOrRefuse(context, existing);
    const record = ledger.durably(() => {
      assertRoom(context);
      prepareNewRun(context, worker, transcript !== null, greeting);
      return saveIntent(context, intent, caller);
    });
    const placed = await openOwned(context, record, onPlaced);
    const started = await awaitArrival(context, placed, warnings);
    return { ...started, conversationReopened: transcript !== null, note };
  });
}

/** The open workers that a reboot, or the loss of core's terminals, has ended. */
export async function lostWorkers(context: Context): Promise<Worker[]> {
  const { ledger, runtime, team } = context;
  const terminals = await readTerminals(await context.core());
  return ledger.workers
    .open(team.id)
    .filter((worker) => stateOf(runtime, worker, ledger.records.latestOf(worker.id), terminals).state === "lost");
}

async function restoredWorktree(context: Context, worker: Worker): Promise<string[]> {
  const { worktree } = worker;
  return worktree ? (await import("./restore-worktree.ts")).restoreWorktree(context, worker, worktree) : [];
}

/** A worktree that `forget` removed is gone for good, and a later worker may have been given its path. */
function assertHasFolder({ ledger, runtime }: Context, { id, name, cwd, createdMs }: Worker): void {
  const laterOwner = ledger.workers
    .many("worktree IS NOT NULL AND createdMs > ?", createdMs)
    .find(({ worktree }) => worktree && isInside(worktree.path, cwd));
  if (laterOwner === undefined && existsSync(cwd)) return void realFolder(runtime, cwd, "working folder");
  const why = laterOwner ? `is now the worktree of ${laterOwner.name} (${laterOwner.id})` : "is gone";
  const anew = hint`a new worker and give it the handoff from ${step("worker show", { name: id })}.`;
  throw new IntercomError("wrong_state", `Not resumed: the folder of ${name}, ${cwd}, ${why}.`, {
    hint: laterOwner ? hint`Start ${anew}` : hint`Make that folder again, or start ${anew}`,
  });
}

async function runsWithoutPane(context: Context, record: TerminalRun): Promise<boolean> {
  const isRunning = record.stage === "submitted" && (await currentCondition(context, record)).kind === "running";
  return isRunning && !(await hasPane(context, addressOf(record)));
}

async function assertEnded(context: Context, record: TerminalRun): Promise<void> {
  if ((await currentCondition(context, record)).kind !== "running") return;
  throw new IntercomError("wrong_state", `${describe(record)} is already running.`, {
    hint: "Send it a message instead.",
  });
}

/** Returns the close's note. */
async function closeOldRun(context: Context, run: TerminalRun): Promise<string | null> {
  const { note } = await reopeningOnRefusal(context, run, () =>
    closeEnded(context, run, { noHandoff: false, ignore: [] }, (ended) => archive(context, ended, "closed")),
  );
  return note;
}

/** Two agents that append to one transcript would corrupt it, and not every host prevents that. */
function assertConversationFree({ ledger, runtime }: Context, worker: Worker): void {
  const others = worker.conversation === null ? [] : ledger.conversations.holdersOf(worker.conversation);
  const holder = [worker.process, worker.daemon?.process, ledger.records.latestOf(worker.id)?.process, ...others].find(
    (process) => process && mayLive(runtime, process),
  );
  if (!holder) return;
  throw new IntercomError("busy", `Process ${holder.pid} still holds the conversation of ${worker.name}.`, {
    hint: "End that process, then resume again.",
  });
}

function transcriptToReopen(worker: Worker): string | null {
  const { id, name, transcript, transcriptSeen } = worker;
  const conversation = conversationOf(worker);
  if (conversation === undefined) return null;
  const check = conversation.reader.verify(conversation);
  if (check.kind === "ours") return transcript;
  if (check.kind === "absent" && !transcriptSeen) return null;
  const why = check.kind === "other" ? check.why : "is gone";
  throw new IntercomError("identity_changed", `Not resumed: the transcript of ${name}, ${transcript}, ${why}.`, {
    hint: hint`Restore the file, or start a new worker and give it the handoff from ${step("worker show", { name: id })}.`,
  });
}

function prepareNewRun(context: Context, worker: Worker, transcriptSeen: boolean, greeting: Greeting): void {
  const { ledger, team } = context;
  const cleared = { process: null, steeredBy: null, activity: null, activityMs: null, worktreeStep: null };
  ledger.workers.update(worker, { ...cleared, transcriptSeen, imported: false, forgotten: false });
  ledger.usages.reopen(worker.id);
  resetForNewRun(context, worker);
  withdrawCloseMail(context, worker.id);
  ledger.messages.withdrawKind(worker.id, team.id, "handoff");
  if (isUnfinishedStart(context, worker)) return;
  const address = { sender: INTERCOM, recipient: worker.id };
  // The introduction is a separate message: this run may never read its welcome, and the next resume replaces that.
  if (worker.imported) store(context, { ...address, kind: "notice", reason: "imported", text: introduction(worker) });
  if (greeting !== "none" || ledger.handoffs.latestWrittenBy(worker.id)) {
    store(context, { ...address, kind: "handoff", text: welcomeBack(context, worker) });
  }
  if (!transcriptSeen) repeatTask(context, worker, greeting === "continue");
  if (greeting === "continue") store(context, { ...address, about: worker.id, kind: "message", text: CUT_OFF });
}

/** A run without the old conversation knows nothing of its task, and the board would wait for it in vain. */
function repeatTask(context: Context, { id, homeTask }: Worker, wasCutOff: boolean): void {
  const { tasks, messages } = context.ledger;
  const task = tasks.unsettledOf(id);
  // A board on another machine resumes an author only when it is its turn.
  const isDue = !!homeTask || (task?.authorId === id ? task.state === "working" : task?.round?.verdict === null);
  const last = isDue || wasCutOff ? messages.one("recipient = ? AND kind = 'task' ORDER BY id DESC", id) : undefined;
  if (last?.state !== "delivered") return;
  store(context, { sender: INTERCOM, recipient: id, about: id, kind: "task", text: last.text });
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
