// The steps that open a task's workers.

import { cancelled } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { step } from "../base/next-step.ts";
import { shorten, shortId } from "../base/text.ts";
import { holdsCommit } from "../git/merge-history.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { continueOpen } from "../lifecycle/open.ts";
import { requireTip, siteOf } from "../merge/site.ts";
import { workSettings } from "../project/settings.ts";
import { resumeAnywhere, startAnywhere } from "../remote/anywhere.ts";
import { followRenames } from "../remote/renames.ts";
import type { Context } from "../team/context.ts";
import { requireTerminal } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import type { StartRequest } from "../worker/plan.ts";
import { slotOf } from "../worker/slot.ts";
import { change, hold, type NewHold, NO_NUDGES, record, unlessRevised, withCurrent } from "./change.ts";
import { untrustedHold } from "./gates.ts";
import { type Part, quoted, summaryOf, textOf, workerIn } from "./names.ts";
import type { Step } from "./step.ts";

const SUMMARY_CHARACTERS = 8000;
/** No character takes more than four bytes. */
const SUMMARIES_CHARACTERS = (LIMITS.messageBytes - LIMITS.taskBytes) / 8;

export function startStep(task: Task): Step {
  const run = (context: Context): Promise<void> => startAuthor(context, task);
  return { kind: "step", name: "start", task, opens: "author", failure: "setup_failed", run };
}

/** Continues a start that a killed driver left with its program running, and with no tab. */
export function placeStep(task: Task, worker: Worker): Step {
  const run = (context: Context): Promise<void> =>
    withSlot(context, slotOf(worker), async (open) => {
      if (open?.workerId !== worker.id || open.stage !== "attach_pending") return;
      assertNotFenced(open);
      if (open.remote)
        return void (await (await import("../remote/open.ts")).openRemote(context, open, { greeting: "none" }));
      await continueOpen(context, open, requireTerminal(context, "start a worker"));
    });
  return { kind: "step", name: "place", task, failure: "setup_failed", run };
}

export function resumeStep(task: Task, part: Part, worker: Worker): Step {
  const run = async (context: Context): Promise<void> => {
    const entry = { action: "worker resume", subject: worker.name, workerId: worker.id };
    await logged(context, entry, () => resumeAnywhere(context, worker));
    withCurrent(context, task, (current) => record(context, current, { kind: "resumed", worker: worker.name }));
  };
  return { kind: "step", name: "resume", task, opens: part, failure: "setup_failed", run };
}

/**
 * Starts one of the task's workers, or finishes its start. `claim` runs in the transaction that creates the worker,
 * and only if the task still needs one, so a task never gets two.
 */
export async function startFor(
  context: Context,
  task: Task,
  part: Part,
  request: StartRequest,
  claim: (current: Task, worker: Worker) => void,
): Promise<void> {
  const alongside = (worker: Worker): void => {
    const current = context.ledger.tasks.find(task.id);
    if (current?.revision !== task.revision || workerIn(context, current, part)) throw cancelled();
    claim(current, worker);
  };
  const begun = workerIn(context, task, part);
  await logged(context, { action: "worker start", subject: request.name }, () =>
    begun ? resumeAnywhere(context, begun) : startAnywhere(context, { ...request, alongside }),
  );
}

async function startAuthor(context: Context, task: Task): Promise<void> {
  if (task.machine) {
    await followRenames(context);
    // It must first find a place under its machine's new name.
    if (context.ledger.tasks.find(task.id)?.machine !== task.machine) return;
  }
  const earlier = task.after.flatMap((id) => context.ledger.tasks.find(id) ?? []);
  const place = await placeOf(context, task, earlier);
  if ("reason" in place) return unlessRevised(context, task, (current) => hold(context, current, place));
  const { name, agent, role, model, argv } = task;
  const choices = {
    agent: agent ?? undefined,
    role: role ?? undefined,
    model: model ?? undefined,
    argv,
    on: task.machine ?? undefined,
  };
  const request = { name, task: briefOf(context, task, earlier), ...choices, ...place };
  try {
    await startFor(context, task, "author", request, (current, worker) => {
      const target = place.target ?? null;
      change(context, current, { state: "working", authorId: worker.id, target, hold: null, nudges: NO_NUDGES });
      const where = task.machine ? { machine: task.machine } : {};
      record(context, current, { kind: "started", worker: worker.id, base: place.base ?? null, ...where });
    });
  } finally {
    // A start that fails before anything has run deletes its worker again.
    withCurrent(context, task, (current) => {
      if (current.state !== "working" || workerIn(context, current, "author")) return;
      change(context, current, { state: "waiting", authorId: null });
    });
  }
}

type Place = Pick<StartRequest, "worktree" | "base" | "target">;

/** Where the author works: on the target's tip, which must hold all that the task depends on. */
async function placeOf(context: Context, task: Task, earlier: readonly Task[]): Promise<Place | NewHold> {
  if (task.target === null) return {};
  const settings = workSettings(context);
  const untrusted = untrustedHold(settings, ["worktree.setup", "merge.into"]);
  if (untrusted) return untrusted;
  const target = settings.merge.into ?? task.target;
  const site = await siteOf(context);
  const base = (await requireTip(site, target, "name another in merge.into")).commit;
  for (const { id, name, commitId } of earlier) {
    if (commitId === null || commitId === base || (await holdsCommit(site.runtime, site.top, base, commitId))) continue;
    const text = `${target} doesn't hold the merge of ${name} (${shortId(commitId)}), which this task comes after. It starts once that is there. A retry starts it without.`;
    return { reason: "target_broken", text, next: step("task retry", { name: task.name }), cause: id };
  }
  return { worktree: true, base, target };
}

/** The task's own text comes first, unchanged. */
function briefOf(context: Context, task: Task, earlier: readonly Task[]): string {
  const room = Math.min(SUMMARY_CHARACTERS, Math.floor(SUMMARIES_CHARACTERS / earlier.length));
  const summaries = earlier.map((each) => {
    const where = each.commitId ? `merged into ${each.target} as ${shortId(each.commitId)}` : "done";
    const summary = shorten(quoted(summaryOf(context, each)), room);
    return `This task comes after ${each.name}, which is ${where}. Its author's summary:\n${summary}`;
  });
  return [textOf(context, task), ...summaries].join("\n\n");
}
