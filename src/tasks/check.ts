// Takes a submission through its commit and its check and, once nothing else stands in its way, into the target.
import { cancelled } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { printableLine, shorten, shortId } from "../base/text.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { markersMail } from "../merge/author-mail.ts";
import { commitWork } from "../merge/commit-work.ts";
import { withMergeLock } from "../merge/lock.ts";
import { settleMoves } from "../merge/move.ts";
import { listPaths } from "../merge/paths.ts";
import type { WorkRequest } from "../merge/request.ts";
import { requireTip, siteOf } from "../merge/site.ts";
import { type Accepted, checkWork, mergeWork } from "../merge/work.ts";
import { filesThatRunCode } from "../project/code-files.ts";
import { type WorkSettings, workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { logEvent } from "../team/log.ts";
import { requireWorker } from "../team/names.ts";
import { change, hold, type NewHold, NO_NUDGES, record, unlessRevised, withCurrent } from "./change.ts";
import { isApproved, isCleared, needsReview, untrustedHold } from "./gates.ts";
import { reviewerName, summaryOf, textOf } from "./names.ts";
import { actOnRefusal, causeOfBrokenTarget, MOST_FILES, recordCheck } from "./refusals.ts";
import { returnToAuthor } from "./returns.ts";
import type { Step } from "./step.ts";

const SUBJECT_CHARACTERS = 72;

/** Ends a step with a hold, from inside the merge's own steps. */
class Held extends Error {
  readonly held: NewHold;

  constructor(held: NewHold) {
    super(held.text);
    this.held = held;
  }
}

export function checkStep(task: Task): Step {
  const run = async (context: Context): Promise<void> => {
    if (await adoptMerge(context, task)) return;
    try {
      const head = task.submission?.head;
      await (head ? checkOrMerge(context, task, head) : commit(context, task));
    } catch (error) {
      if (!(error instanceof Held)) throw error;
      unlessRevised(context, task, (current) => hold(context, current, error.held));
    }
  };
  return { kind: "step", name: "check", task, isCancellable: true, failure: "checkout_busy", run };
}

export function adoptStep(task: Task): Step {
  return { kind: "step", name: "adopt", task, run: async (context) => void (await adoptMerge(context, task)) };
}

/** Records a merge that a killed driver made but did not write on the task. Returns whether there was one. */
export async function adoptMerge(context: Context, task: Task): Promise<boolean> {
  const { merges } = context.ledger;
  const unfinished = merges.moving().find(({ workerId }) => workerId === task.authorId);
  if (unfinished)
    await withMergeLock(context, unfinished.repository, () => settleMoves(context, unfinished.repository));
  const [merge] = merges.mergedOf(task.authorId ?? "");
  if (merge) withCurrent(context, task, (current) => saveMerged(context, current, merge, []));
  return merge !== undefined;
}

async function commit(context: Context, task: Task): Promise<void> {
  const message = [subjectOf(context, task), summaryOf(context, task)].join("\n\n");
  const work = await commitWork(context, authorOf(context, task), { message });
  unlessRevised(context, task, (current) => {
    if (work.kind === "markers") {
      record(context, current, { kind: "conflict", paths: work.paths.slice(0, MOST_FILES) });
      return returnToAuthor(context, current, "conflict", INTERCOM, markersMail(task.target ?? "", work.paths));
    }
    record(context, current, { kind: "commit", head: work.head, committed: work.files.slice(0, MOST_FILES) });
    change(context, current, { submission: { head: work.head, tip: null, rerun: false }, hold: null });
  });
}

/** A commit that needs neither a review nor an approval is checked and merged under one lock, so it is checked once. */
async function checkOrMerge(context: Context, task: Task, head: string): Promise<void> {
  const settings = workSettings(context);
  const untrusted = untrustedHold(settings);
  if (untrusted) throw new Held(untrusted);
  const request = requestOf(context, task, head, settings);
  if (task.hold?.reason === "target_broken") {
    const { commit: tip } = await requireTip(await siteOf(context), request.target);
    if (causeOfBrokenTarget(tip, settings) === task.hold.cause) return;
  }
  // It is cleared first, so that a driver that is killed during the check doesn't get yet another run of it.
  if (request.rerun) {
    const submission = { head, tip: task.submission?.tip ?? null, rerun: false };
    unlessRevised(context, task, (current) => change(context, current, { submission }));
  }
  const outcome = await (isCleared(context, task, settings) ? mergeWork : checkWork)(context, request);
  if (outcome.kind !== "merged" && outcome.kind !== "passed") return actOnRefusal(context, task, request, outcome);
  if (outcome.kind === "merged" || outcome.earlier) return saveOutcome(context, task, request, outcome);
  unlessRevised(context, task, (current) => {
    recordCheck(context, current, head, outcome);
    const state = needsReview(current, settings) ? "reviewing" : "merging";
    change(context, current, {
      state,
      submission: { head, tip: outcome.tip, rerun: false },
      hold: null,
      nudges: NO_NUDGES,
    });
  });
}

function requestOf(context: Context, task: Task, head: string, { merge }: WorkSettings): WorkRequest {
  return {
    worker: authorOf(context, task),
    head,
    target: task.target ?? "",
    style: merge.style,
    subject: subjectOf(context, task),
    trailers: { task: task.name, reviewer: task.reviewed === head ? reviewerName(task) : undefined },
    rerun: task.submission?.rerun,
    admit: (files) => assertNoCodeFiles(context, task, head, files),
    confirm: () => assertStillCleared(context, task),
  };
}

/**
 * A check can take minutes. Meanwhile a decision or a submission may have come that the driver has not noticed yet,
 * `run --auto` may have ended, or the settings may have changed.
 */
function assertStillCleared(context: Context, { id, revision }: Task): void {
  const { ledger } = context;
  // In a transaction, to wait for a decision that is being saved. Any later one sees the move, and is refused.
  const current = ledger.transaction(() => ledger.tasks.find(id));
  if (current?.revision !== revision || !isCleared(context, current, workSettings(context))) throw cancelled();
}

async function assertNoCodeFiles(context: Context, task: Task, head: string, files: readonly string[]): Promise<void> {
  if (isApproved(task) && task.approval?.byPerson) return;
  const runCode = await filesThatRunCode(context, files);
  if (runCode.length === 0) return;
  // `worker diff` would be the word of the author's machine, and the commit itself is here by now.
  const read = task.machine
    ? `\`git diff ${shellWord(`${task.target}...${head}`)}\``
    : step("worker diff", { name: task.name });
  const text = `Its commit ${shortId(head)} changes files that make tools run code: ${listPaths(runCode)}. Read them with ${read}. Once approved, it is merged if it passes its check and any review.`;
  throw new Held({ reason: "approval", text, next: step("task approve", { name: task.name }), needsPerson: true });
}

/** The target has moved, so this is saved whatever has been submitted or decided meanwhile. */
function saveOutcome(context: Context, task: Task, { head, target, worker }: WorkRequest, merged: Accepted): void {
  withCurrent(context, task, (current) => {
    recordCheck(context, current, head, merged);
    saveMerged(context, current, { head, target, commit: merged.commit }, merged.warnings);
  });
  logEvent(context, { action: "merge", subject: task.name, workerId: worker.id });
}

function saveMerged(
  context: Context,
  task: Task,
  { head, commit, target }: { readonly head: string; readonly commit: string; readonly target: string },
  warnings: readonly string[],
): void {
  if (task.state === "merged") return;
  record(context, task, { kind: "merged", head, commit, target }, warnings.join("\n"));
  change(context, task, { state: "merged", commitId: commit, hold: null });
}

function authorOf(context: Context, { authorId, name }: Task): Worker {
  return requireWorker(context, authorId ?? name);
}

function subjectOf(context: Context, task: Task): string {
  const [firstLine = ""] = textOf(context, task).trim().split("\n");
  return shorten(`${task.name}: ${printableLine(shorten(firstLine, SUBJECT_CHARACTERS))}`, SUBJECT_CHARACTERS);
}
