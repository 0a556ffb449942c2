// What a commit needs before it may be merged, besides passing the check.
import { step } from "../base/next-step.ts";
import { isClaimLive } from "../ledger/claims.ts";
import type { Task } from "../ledger/tasks.ts";
import type { WorkSettings } from "../project/settings.ts";
import type { TeamScope } from "../team/scope.ts";
import type { NewHold } from "./change.ts";

/** A verdict belongs to one commit. */
export function needsReview({ submission, reviewed }: Task, { review }: WorkSettings): boolean {
  return review !== false && (reviewed === null || reviewed !== submission?.head);
}

export function needsApproval(scope: TeamScope, task: Task, settings: WorkSettings): boolean {
  return !mergesUnasked(scope, settings) && !isApproved(task);
}

export function isCleared(scope: TeamScope, task: Task, settings: WorkSettings): boolean {
  return settings.untrusted.length === 0 && !needsReview(task, settings) && !needsApproval(scope, task, settings);
}

export function isApproved({ approval, submission }: Task): boolean {
  return approval !== null && approval.head === submission?.head;
}

/** Whether `merge.auto` is set, or a `run --auto` is running. */
export function mergesUnasked({ ledger, runtime, team }: TeamScope, { merge }: WorkSettings): boolean {
  return merge.auto || isClaimLive(runtime, ledger.teams.find(team.id)?.autoMerge ?? null);
}

/** The hold for untrusted settings, if there are any among `keys`. */
export function untrustedHold({ untrusted }: WorkSettings, keys: readonly string[] = untrusted): NewHold | undefined {
  if (!untrusted.some((key) => keys.includes(key))) return undefined;
  const text = `The project's settings are new or have changed, and are not trusted: ${untrusted.join(", ")}.`;
  return { reason: "untrusted", text, next: step("trust"), needsPerson: true, cause: untrusted.join() };
}
