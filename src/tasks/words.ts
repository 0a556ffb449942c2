// A task's record in sentences, for `task show`, for `run`'s display and for the notice at the end of a plan.
import { plural, printableLine, shorten, shortId } from "../base/text.ts";
import type { TaskFacts } from "../ledger/task-entries.ts";
import type { Task } from "../ledger/tasks.ts";
import { listPaths } from "../merge/paths.ts";
import type { TeamScope } from "../team/scope.ts";
import { quoted, summaryOf } from "./names.ts";

const TASKS_IN_A_NOTICE = 100;
const SUMMARY_CHARACTERS = 300;
/** The summary of a task that changes no code is its whole result. */
const RESULT_CHARACTERS = 4000;

const DECIDED = { approve: "approved", revise: "revised", retry: "retried", drop: "dropped" } as const;

/** One line, which follows the task's name. */
export function describeFacts(facts: TaskFacts): string {
  switch (facts.kind) {
    case "added":
      return `added by ${facts.by}`;
    case "started":
      return `started${facts.machine ? ` on ${facts.machine}` : ""}${facts.base ? ` from ${shortId(facts.base)}` : ""}`;
    case "submitted":
      return "submitted";
    case "commit": {
      const forAuthor = facts.committed.length > 0 && ` (Intercom committed ${listPaths(facts.committed)})`;
      return `its commit is ${shortId(facts.head)}${forAuthor || ""}`;
    }
    case "check": {
      const what = `${shortId(facts.head)} merged with ${shortId(facts.tip)}`;
      if (facts.run === null) return `no check to run on ${what}`;
      return `check ${facts.passed ? "passed" : "failed"} on ${what}${facts.targetBroken ? ", and on the target alone" : ""}`;
    }
    case "conflict":
      return facts.paths.length > 0 ? `conflict in ${listPaths(facts.paths)}` : "conflict";
    case "review":
      return `${shortId(facts.head)} sent to its reviewer, ${facts.reviewer}`;
    case "verdict": {
      const verdict = `reviewer ${facts.status === "approved" ? "approved" : "asked for changes to"} ${shortId(facts.head)}`;
      const changed = facts.changed.length > 0 ? listPaths(facts.changed) : "its checkout";
      return facts.clean ? verdict : `${verdict}, which is void: it changed ${changed}`;
    }
    case "nudge":
      return `${facts.worker} was told to go on, after ${facts.why === "error" ? "an error" : "stopping without a report"}`;
    case "parked":
      return `closing ${facts.worker} for now, as its place is needed`;
    case "resumed":
      return `resumed ${facts.worker}`;
    case "held":
      return `held (${facts.reason})`;
    case "decision": {
      const what = facts.decision === "approve" && facts.head ? `${shortId(facts.head)} ` : "";
      return `${what}${DECIDED[facts.decision]} by ${facts.by}`;
    }
    case "merged":
      return `merged into ${facts.target} as ${shortId(facts.commit)}`;
    case "closed":
      return "its workers are closed";
  }
}

/** Such as `3 merged, 1 dropped`. */
export function countStates(tasks: readonly Pick<Task, "state">[]): string {
  const counts = new Map<string, number>();
  for (const { state } of tasks) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, count]) => `${count} ${state}`).join(", ");
}

export function describePlanEnd(scope: TeamScope, plan: readonly Task[]): string {
  const lines = plan.slice(0, TASKS_IN_A_NOTICE).flatMap((task) => {
    const { name, state, commitId, target } = task;
    const summary = summaryOf(scope, task);
    const said =
      state === "done" ? shorten(summary, RESULT_CHARACTERS) : printableLine(shorten(summary, SUMMARY_CHARACTERS));
    return [
      `${name}: ${commitId ? `merged into ${target} as ${shortId(commitId)}` : state}`,
      ...(said && state !== "dropped" ? [quoted(said)] : []),
      ...warningsOf(scope, task),
    ];
  });
  const more = plan.length - TASKS_IN_A_NOTICE;
  const rest = more > 0 ? [`And ${plural(more, "more task")}.`] : [];
  return [`The plan is finished: ${countStates(plan)}.`, ...lines, ...rest].join("\n");
}

/** What a finished task has left for someone to look at. */
export function warningsOf({ ledger }: TeamScope, { id }: Task): string[] {
  return (["merged", "closed"] as const).flatMap((kind) => ledger.taskEntries.latest(id, kind)?.text || []);
}
