// A review is of one commit, by another worker, in a worktree of its own.
import { existsSync } from "node:fs";
import { step } from "../base/next-step.ts";
import { shorten, shortId } from "../base/text.ts";
import { git } from "../git/git.ts";
import { readWork } from "../git/work-in-tree.ts";
import { isAgent } from "../hosts/registry.ts";
import { INTERCOM } from "../ledger/messages.ts";
import type { Round, Task } from "../ledger/tasks.ts";
import type { Worker } from "../ledger/workers.ts";
import { post } from "../mail/post.ts";
import { listPaths } from "../merge/paths.ts";
import { workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { planWorker } from "../worker/plan.ts";
import { treeOf } from "../worker/tree.ts";
import { change, NO_NUDGES, record, unlessRevised, withCurrent } from "./change.ts";
import { quoted, reviewerName, summaryOf, textOf, workerIn } from "./names.ts";
import { assertRoomForReview } from "./places.ts";
import { parkedIfEnded } from "./presence.ts";
import { MOST_FILES } from "./refusals.ts";
import { countReturn, returnToAuthor } from "./returns.ts";
import { startFor } from "./start.ts";
import type { Step } from "./step.ts";

const SUMMARY_CHARACTERS = 8000;
const CHECKOUT_TIMEOUT_MS = 10 * 60_000;

/** Begins a round on the submitted commit. */
export function reviewStep(task: Task, needsStart: boolean): Step {
  const run = (context: Context): Promise<void> => {
    const reviewer = needsStart ? undefined : workerIn(context, task, "reviewer");
    const head = task.submission?.head ?? "";
    return reviewer ? askAgain(context, task, reviewer, head) : startReviewer(context, task, head);
  };
  return { kind: "step", name: "review", task, ...(needsStart && { opens: "reviewer" }), failure: "setup_failed", run };
}

/** Ends a round. Its verdict is recorded for its own commit, and moves the task only if that is still the submitted one. */
export function judgeStep(task: Task, { head }: Round, { status, message }: NonNullable<Round["verdict"]>): Step {
  const run = async (context: Context): Promise<void> => {
    const { clean, changed } = await inspect(context, workerIn(context, task, "reviewer"), head);
    const findings = context.ledger.messages.find(message)?.text ?? "";
    withCurrent(context, task, (current) => {
      record(context, current, { kind: "verdict", head, status, clean, changed }, findings);
      const reviewed = clean && status === "approved" ? head : null;
      const judged = change(context, current, { round: null, reviewed, nudges: NO_NUDGES });
      if (judged.state !== "reviewing" || judged.submission?.head !== head || reviewed) return;
      if (clean) returnToAuthor(context, judged, "review", judged.reviewerId ?? INTERCOM, findings);
      else countReturn(context, judged, "void", voidBecause(changed));
    });
  };
  return { kind: "step", name: "judge", task, failure: "checkout_busy", run };
}

async function startReviewer(context: Context, task: Task, head: string): Promise<void> {
  assertRoomForReview(context);
  const name = reviewerName(task);
  const role = workSettings(context).review || undefined;
  const { agent } = planWorker(context, { name, role }).worker;
  const place = { worktree: true, detached: true, base: head, target: task.target ?? undefined };
  await startFor(
    context,
    task,
    "reviewer",
    { name, role, task: briefOf(context, task, agent), ...place },
    (current, { id }) => {
      change(context, current, { reviewerId: id, round: { head, asked: null, verdict: null }, nudges: NO_NUDGES });
      record(context, current, { kind: "review", head, reviewer: name });
    },
  );
}

async function askAgain(context: Context, task: Task, reviewer: Worker, head: string): Promise<void> {
  const { ledger, team } = context;
  const { id, name, worktree } = reviewer;
  // From here on, no verdict on an earlier commit is taken.
  withCurrent(context, task, (current) => current.round && change(context, current, { round: null }));
  // If its folder is gone, a resume makes it again at this base.
  if (worktree) ledger.workers.update(reviewer, { worktree: { ...worktree, base: head } });
  if (worktree && existsSync(worktree.path)) {
    const args = ["checkout", "--quiet", "--force", "--detach", head];
    await git(context.runtime, await treeOf(context, worktree), args, { timeoutMs: CHECKOUT_TIMEOUT_MS });
  }
  unlessRevised(context, task, (current) => {
    ledger.messages.withdrawKind(id, team.id, "task");
    const text = briefOf(context, current, reviewer.agent);
    const { message } = post(context, { sender: INTERCOM, recipient: id, about: id, kind: "task", text });
    const round = { head, asked: { message: message.id, run: ledger.records.latestOf(id)?.id ?? null }, verdict: null };
    // A program that reviews one commit and exits is run again for the next.
    change(context, current, { round, parked: parkedIfEnded(context, current, "reviewer"), nudges: NO_NUDGES });
    record(context, current, { kind: "review", head, reviewer: name });
  });
}

/** Whether the reviewer's checkout still holds exactly the commit. */
async function inspect(
  context: Context,
  reviewer: Worker | undefined,
  head: string,
): Promise<{ clean: boolean; changed: readonly string[] }> {
  if (!reviewer?.worktree || !existsSync(reviewer.worktree.path)) return { clean: false, changed: [] };
  const work = await readWork(context.runtime, await treeOf(context, reviewer.worktree));
  return { clean: work.head === head && work.changed.length === 0, changed: work.changed.slice(0, MOST_FILES) };
}

function voidBecause(changed: readonly string[]): string {
  return changed.length > 0 ? `It changed ${listPaths(changed)}.` : "Its worktree was no longer at that commit.";
}

function briefOf(context: Context, task: Task, agent: Worker["agent"]): string {
  const { head, tip } = task.submission ?? {};
  const last = context.ledger.taskEntries.latest(task.id, "verdict")?.facts;
  const check = context.ledger.taskEntries.latest(task.id, "check")?.facts.run;
  const verdict = (status: "approved" | "changes_requested"): string => String(step("report", { status }, "summary"));
  const how = isAgent(agent)
    ? "intercom_report_work, as approved or changes_requested"
    : `${verdict("approved")} or ${verdict("changes_requested")}`;
  return [
    `Review the commit ${head} of the task ${task.name}. Your worktree is at that commit, and \`git diff ${tip}...${head}\` shows the change.${check ? " It has passed the project's check." : ""}`,
    last && !last.clean && `Your last verdict is void. ${voidBecause(last.changed)} Your worktree has been put back.`,
    last?.clean &&
      last.head !== head &&
      `Your last verdict was on ${shortId(last.head)}, and doesn't count for this one.`,
    `The task:\n${quoted(textOf(context, task))}`,
    `Its author's summary, which nobody has verified:\n${quoted(shorten(summaryOf(context, task), SUMMARY_CHARACTERS))}`,
    `Change no tracked file: that would void your verdict. Give it with ${how}. The summary of changes_requested goes to the author, so say exactly what must change.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
