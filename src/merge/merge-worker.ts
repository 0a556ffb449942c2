// `intercom merge` for one worker: it takes the steps in order, and turns what stops them into a refusal.
import { IntercomError } from "../base/errors.ts";
import { flag, forPerson, Hint, hint, person, step } from "../base/next-step.ts";
import { shortId } from "../base/text.ts";
import { describeFiles } from "../git/account.ts";
import { withFiles } from "../git/checkout-busy.ts";
import type { Worker } from "../ledger/workers.ts";
import { filesThatRunCode } from "../project/code-files.ts";
import { isPerson } from "../project/person.ts";
import { assertTrusted, notTrusted, workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { targetBranchOf } from "../worker/target.ts";
import type { CheckRecord } from "./check.ts";
import { commitWork, findWork, requireWorktree } from "./commit-work.ts";
import { nothingRefusal } from "./nothing.ts";
import { listPaths } from "./paths.ts";
import { type Attempt, checkRefusal, conflictRefusal, markersRefusal } from "./send-back.ts";
import { requireTip, type Site } from "./site.ts";
import { mergeWorkAt, type Refused, untrustedFor } from "./work.ts";

export interface MergeOptions {
  readonly into?: string | undefined;
  readonly squash?: boolean | undefined;
  readonly check?: string | undefined;
  readonly commitAll?: boolean | undefined;
  readonly head?: string | undefined;
  readonly close?: boolean | undefined;
}

export interface MergedWork {
  readonly id: string;
  readonly name: string;
  readonly target: string;
  /** The worker's commit. */
  readonly head: string;
  /** The commit that it became in the target. */
  readonly commit: string;
  /** False when no check is configured. */
  readonly checked: boolean;
  readonly check: CheckRecord | null;
  /** The target already held this commit of the worker's, so nothing was merged now. */
  readonly alreadyMerged: boolean;
  /** The files that it changed in the target. */
  readonly files: readonly string[];
  /** The files that `commitAll` committed. */
  readonly committed: readonly string[];
  /** Those of `files` that make a tool run code without being asked. */
  readonly runsCode: readonly string[];
  readonly warnings: readonly string[];
}

export async function mergeWorker(
  context: Context,
  site: Site,
  worker: Worker,
  options: MergeOptions,
): Promise<MergedWork> {
  const { id, name } = worker;
  const { check } = options;
  const settings = workSettings(context);
  const worktree = requireWorktree(worker);
  assertTrusted(settings, [...untrustedFor(settings, check), ...(options.into ? [] : (["merge.into"] as const))]);
  const target = options.into ?? (await targetBranchOf(context, worktree)) ?? noTarget(context);
  const attempt: Attempt = {
    worker,
    target,
    again: (changes) =>
      step("merge", { names: [name], ...options, ...(options.head && { head: undefined }), ...changes }),
  };
  const { head, files: committed } = await headOf(context, site, attempt, options);
  if (options.head !== undefined && !head.startsWith(options.head)) {
    throw new IntercomError("wrong_state", `It is now at ${shortId(head)}, and not at ${shortId(options.head)}.`, {
      hint: hint`Look at ${step("worker diff", { name })}, and then merge it again.`,
    });
  }

  const byAgent = context.client.options.agent !== undefined || !isPerson(context.runtime, context.ledger);
  let runsCode: readonly string[] = [];
  const admit = async (files: readonly string[]): Promise<void> => {
    runsCode = await filesThatRunCode(context, files, site);
    if (runsCode.length === 0) return;
    if (byAgent) throw needsPerson(context, attempt, runsCode);
    context.client.options.onProgress?.(`${name} changes files that make tools run code: ${listPaths(runsCode)}.`);
  };
  const style = options.squash ? "squash" : settings.merge.style;
  const outcome = await mergeWorkAt(context, site, { worker, head, target, style, check, rerun: !byAgent, admit });
  if (outcome.kind === "nothing_to_merge") throw await nothingRefusal(context, site, attempt, head);
  if (outcome.kind !== "merged") throw await refusalOf(context, attempt, outcome);
  if (worker.remote && !options.close) await (await import("./remote-work.ts")).offerTarget(context, worker);
  const { commit, checked, earlier: alreadyMerged, files, warnings } = outcome;
  return {
    id,
    name,
    target,
    head,
    commit,
    checked,
    check: outcome.check,
    alreadyMerged,
    files,
    committed,
    runsCode,
    warnings,
  };
}

async function headOf(
  context: Context,
  site: Site,
  attempt: Attempt,
  { commitAll }: MergeOptions,
): Promise<{ head: string; files: readonly string[] }> {
  const { worker, target, again } = attempt;
  // A wrong target must be refused before anything is committed.
  if (commitAll) await requireTip(site, target);
  const found = commitAll
    ? await commitWork(context, worker, { message: `Commit the work of ${worker.name}` })
    : await findWork(context, site, worker);
  if (found.kind === "committed") return found;
  if (found.kind === "markers") throw await markersRefusal(context, attempt, found.paths);
  const { files, isMerging } = found;
  const what = isMerging ? "a merge that is resolved but not committed" : describeFiles(files);
  throw new IntercomError("uncommitted_work", `${worker.name} has ${what}, so it was not merged.`, {
    hint: hint`Have it commit, or commit everything for it with ${again({ commitAll: true })}.`,
    details: { files },
  });
}

async function refusalOf(
  context: Context,
  attempt: Attempt,
  refused: Exclude<Refused, { kind: "nothing_to_merge" }>,
): Promise<IntercomError> {
  const { worker, target, again } = attempt;
  switch (refused.kind) {
    case "conflict":
      return conflictRefusal(context, attempt, refused);
    case "check_failed":
      return checkRefusal(context, attempt, refused);
    case "untrusted":
      return notTrusted(refused.keys);
    case "busy":
      return new IntercomError(
        "checkout_busy",
        `${worker.name} was not merged. ${withFiles(refused.reason, refused.files)}`,
        {
          hint: hint`${forPerson("", "Leave that checkout to the user, and tell them: ")}${refused.advice} Then give ${again()}.`,
          details: { target, files: refused.files },
        },
      );
  }
}

function needsPerson({ client }: Context, { worker, again }: Attempt, files: readonly string[]): IntercomError {
  const message = `${worker.name} changes files that make tools run code, so only a person can merge it: ${listPaths(files)}.`;
  const next = again();
  // A model is otherwise told the step as a call of its own tool.
  const command = new Hint(() => person(client.options).step(next), [next]);
  return new IntercomError("not_allowed", message, {
    hint: hint`Ask the user to read those changes, and to run ${command} in a terminal of their own.`,
    details: { files },
  });
}

function noTarget({ team }: Context): never {
  throw new IntercomError("invalid_input", `${team.root} is on no branch, so there is none to merge into.`, {
    hint: hint`Switch to a branch there, or name one with ${flag("merge", "into")}.`,
  });
}
