// Says why a worker has nothing to merge. Its report may be false, or its work may be in the target or elsewhere.
import { IntercomError } from "../base/errors.ts";
import { type Hint, hint, step } from "../base/next-step.ts";
import { tipOfBranch } from "../git/build-merge.ts";
import { holdsCommit } from "../git/merge-history.ts";
import type { Context } from "../team/context.ts";
import { pathOn } from "../worker/remote-state.ts";
import { requireWorktree } from "./commit-work.ts";
import type { Attempt } from "./send-back.ts";
import { requireTip, type Site } from "./site.ts";

export async function nothingRefusal(
  context: Context,
  site: Site,
  attempt: Attempt,
  head: string,
): Promise<IntercomError> {
  const { worker, target } = attempt;
  const [cause, advice] = await causeOf(context, site, attempt, head);
  return new IntercomError("nothing_to_merge", `${worker.name} has no change that ${target} lacks: ${cause}.`, {
    hint: advice,
    details: { target },
  });
}

async function causeOf(
  context: Context,
  site: Site,
  { worker, target, again }: Attempt,
  head: string,
): Promise<[string, Hint]> {
  const { runtime, top } = site;
  const { base, branch, path } = requireWorktree(worker);
  const [tip, own] = await Promise.all([
    requireTip(site, target),
    worker.remote
      ? (await import("./remote-work.ts")).remoteBranchTip(context, worker)
      : tipOfBranch(runtime, top, branch).then((found) => found?.commit),
  ]);
  const isInTarget = (commit: string): Promise<boolean> => holdsCommit(runtime, top, tip.commit, commit);
  if (own && own !== head && own !== base && !(await isInTarget(own))) {
    return [
      `its worktree has left its branch ${branch}, whose commits are not merged`,
      hint`To merge those, switch back to that branch in ${pathOn(worker, path)}, then give ${again()}.`,
    ];
  }
  const ask = hint`If it said that it had made one, ask it with ${step("send", { to: worker.name }, "text")}.`;
  if (head === base) return ["it has made no commit, and has no uncommitted file", ask];
  return [
    (await isInTarget(head)) ? `${target} already holds its last commit` : "merging its commits would change no file",
    hint`If its work was merged by hand, close it with ${step("worker close", { names: [worker.name] })}. Otherwise ask it with ${step("send", { to: worker.name }, "text")}.`,
  ];
}
