// The short operations on a worker of another machine. Each is one call, which that machine carries out as its own.

import { LIMITS } from "../base/limits.ts";
import { cleanLabel } from "../base/text.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Receipt } from "../mail/send.ts";
import { requireOwnMessage } from "../mail/send.ts";
import { mailId } from "../mail/view.ts";
import type { Context } from "../team/context.ts";
import type { WorkerDiff } from "../worker/diff.ts";
import { submissionOf } from "../worker/diff.ts";
import { machineField, worktreeOf } from "../worker/remote-state.ts";
import type { Renamed } from "../worker/rename.ts";
import { targetBranchOf } from "../worker/target.ts";
import { callAbout } from "./call.ts";
import { sendTarget } from "./commits.ts";
import { toLetter } from "./letters.ts";

export async function readRemote(
  context: Context,
  worker: Worker,
  lines: number,
): Promise<{ terminal: string; text: string }> {
  const { text } = await callAbout(context, worker, "read", { worker: worker.id, lines });
  return { terminal: terminalOf(context, worker), text };
}

export async function interruptRemote(
  context: Context,
  worker: Worker,
): Promise<{ terminal: string; key: string; outcome: string }> {
  context.ledger.tasks.spareReminder(worker.id);
  const result = await callAbout(context, worker, "interrupt", { worker: worker.id });
  return { terminal: terminalOf(context, worker), ...result };
}

export async function renameRemote(context: Context, worker: Worker, text: string): Promise<Renamed> {
  const title = cleanLabel("title", text, LIMITS.titleCharacters);
  const result = await callAbout(context, worker, "rename", { worker: worker.id, title });
  return { terminal: terminalOf(context, worker), ...result };
}

/** The machine knows the target only as a commit, so its name is home's to give. */
export async function diffRemote(context: Context, worker: Worker, withPatch: boolean): Promise<WorkerDiff> {
  const { id, name } = worker;
  await sendTarget(context, worker);
  const diff = await callAbout(context, worker, "diff", { worker: id, withPatch });
  const target = diff.target && (await targetBranchOf(context, worktreeOf(worker) ?? {}));
  return { id, name, ...machineField(worker), ...diff, target, submitted: submissionOf(context, id) };
}

/** Mail that has been pushed can be withdrawn only where it lies. Undefined if the message has not left. */
export async function withdrawRemote(context: Context, id: string): Promise<Receipt | undefined> {
  const { ledger } = context;
  const message = requireOwnMessage(context, id);
  const worker = ledger.workers.find(message.recipient);
  if (!worker?.remote || message.state !== "queued" || !ledger.crossings.stepOf(worker.remote.machine, message.id))
    return undefined;
  await callAbout(context, worker, "withdraw", { letter: toLetter(context, message) });
  if (ledger.messages.find(message.id)?.state !== "withdrawn") return undefined;
  return { id: mailId(message.id), to: worker.name, state: "withdrawn", duplicate: false };
}

function terminalOf({ ledger }: Context, { id }: Worker): string {
  return ledger.records.latestOf(id)?.terminal?.address ?? "";
}
