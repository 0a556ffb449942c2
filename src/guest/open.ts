// Makes a worker run for its home. It looks at what an earlier call has left, and does only what is missing.

import { IntercomError } from "../base/errors.ts";
import { shorten } from "../base/text.ts";
import type { Worker } from "../ledger/workers.ts";
import { recoverById } from "../recovery/recover.ts";
import type { InputOf, ResultOfAction } from "../remote/actions.ts";
import { storeLetter } from "../remote/letters.ts";
import type { Context } from "../team/context.ts";
import { logged } from "../team/log.ts";
import { findWorker, openRecordOf } from "../team/names.ts";
import type { Started } from "../worker/arrival.ts";
import { awaitArrival } from "../worker/arrival.ts";
import { TASK_PREVIEW_CHARACTERS } from "../worker/plan.ts";
import type { Resumed } from "../worker/resume.ts";
import { resumeWorker } from "../worker/resume.ts";
import { startWorker } from "../worker/start.ts";
import { isUnfinishedStart } from "../worker/worktree-step.ts";
import { saveTarget } from "./commits.ts";
import { guestOf, isHere } from "./take-in.ts";

type Opened = ResultOfAction<"open">;

export async function openForHome(context: Context, input: InputOf<"open">): Promise<Opened> {
  const { ledger } = context;
  const { worker: id, run: runId, greeting, isRecovery, start } = input;
  if (ledger.records.find(runId)?.ending === "refused") {
    throw new IntercomError("core_refused", "Its core has refused to run the worker.", {
      hint: "Give the command again.",
    });
  }
  if (start && !isHere(context, id)) return resultOf(await startForHome(context, input, start));

  const worker = guestOf(context, input);
  const open = openRecordOf(context, id);
  const entry = { action: "worker resume", subject: worker.name, workerId: id };
  // The first call may have run it already, so that run is only finished.
  if (open && isRecovery && (open.id === runId || open.stage !== "submitted")) {
    const { note } = await logged(context, { ...entry, action: "recover" }, () =>
      recoverById(context, open.id, { abandon: false, noHandoff: false, ignore: [] }),
    );
    if (openRecordOf(context, id))
      return resultOf({ ...(await awaitArrival(context, ledger.records.reread(open))), note });
  }
  return resultOf(await logged(context, entry, () => resumeWorker(context, worker, { greeting, runId })));
}

async function startForHome(
  context: Context,
  { worker: id, run }: InputOf<"open">,
  { name, agent, model, argv, cwd, worktree, homeTask, task }: NonNullable<InputOf<"open">["start"]>,
): Promise<Started> {
  const { ledger, runtime } = context;
  assertNoOtherUnfinished(context, name);
  const alongside = (worker: Worker): void => {
    const there = worker.worktree &&
      worktree && { ...worker.worktree, target: worktree.target, home: { tip: worktree.tip, merged: [] } };
    ledger.workers.update(worker, {
      homeTask,
      worktree: there,
      task: task && shorten(task.text, TASK_PREVIEW_CHARACTERS),
    });
    if (task) storeLetter(context, task);
  };
  const request = {
    ...{ name, argv, alongside, ids: { worker: id, run } },
    agent: agent ?? undefined,
    model: model ?? undefined,
    cwd: cwd?.replace(/^~(?=\/|$)/, () => runtime.home),
    ...(worktree && { worktree: true, base: worktree.base, isBaseFromHome: true }),
  };
  const entry = { action: "worker start", subject: name, workerId: id };
  const started = await logged(context, entry, () => startWorker(context, request));
  // The worker runs by now, and git keeps the commit for two weeks anyway.
  if (worktree?.tip && worktree.tip !== worktree.base)
    await saveTarget(context, { worker: id, tip: worktree.tip }).catch(() => undefined);
  return started;
}

/** A start would continue that worker, which home has given up, in place of the one that it asks for. */
function assertNoOtherUnfinished(context: Context, name: string): void {
  const other = findWorker(context, name);
  if (!other || !(isUnfinishedStart(context, other) || openRecordOf(context, other.id)?.stage === "attach_pending"))
    return;
  throw new IntercomError("name_taken", `Another worker named ${name} has an unfinished start.`, {
    hint: `Choose another name, or finish or close that worker there, in ${context.team.root}.`,
  });
}

function resultOf({
  warnings,
  screen,
  alreadyEnded,
  conversationReopened = false,
  note = null,
}: Started & Partial<Resumed>): Opened {
  return { warnings, screen, alreadyEnded, conversationReopened, note };
}
