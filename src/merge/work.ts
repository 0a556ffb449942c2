// Builds, checks and merges one commit of one worker. These steps return what happened, and send no mail.

import { hint } from "../base/next-step.ts";
import { plural, printableLine, shorten, shortId } from "../base/text.ts";
import { commitTree, pathsBetween, pinCommit, type Tip } from "../git/build-merge.ts";
import { git } from "../git/git.ts";
import type { HistoryEntry } from "../git/merge-history.ts";
import { type WorkSettings, workSettings } from "../project/settings.ts";
import type { GuardedKey } from "../project/trust.ts";
import type { Context } from "../team/context.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import { buildMerge, type MergedEarlier, upTo } from "./build.ts";
import { type CheckRecord, type Commands, checkCommit, passOf, type Verdict } from "./check.ts";
import { withMergeLock } from "./lock.ts";
import { mergeMessage } from "./message.ts";
import { type MoveOutcome, moveTarget, settleMoves } from "./move.ts";
import type { WorkRequest } from "./request.ts";
import { requireTip, type Site, siteOf } from "./site.ts";

const TRIES = 3;

export interface Accepted {
  /** The target's commit that it was built on. */
  readonly tip: string;
  readonly tree: string;
  readonly commit: string;
  readonly files: readonly string[];
  /** Null if no check is configured, or if it was merged earlier and no record is kept. */
  readonly check: CheckRecord | null;
  readonly checked: boolean;
  /** The target already held this very commit, so nothing was done. */
  readonly earlier: boolean;
  readonly warnings: readonly string[];
}

export interface Conflict {
  readonly kind: "conflict";
  readonly tip: string;
  readonly paths: readonly string[];
  /** Git can merge it, but its author has committed conflict markers in these paths. No merge need be begun. */
  readonly markers: boolean;
}

export interface CheckFailed {
  readonly kind: "check_failed";
  readonly tip: string;
  readonly tree: string;
  readonly record: CheckRecord;
  readonly tail: string;
  readonly setupFailed: boolean;
  /** The target fails without this work too. */
  readonly targetBroken: boolean;
  readonly targetRecord: CheckRecord;
  readonly warnings: readonly string[];
}

export type Busy = Extract<MoveOutcome, { kind: "busy" }>;

export type Refused =
  | Conflict
  | CheckFailed
  | { readonly kind: "nothing_to_merge" }
  | Busy
  | { readonly kind: "untrusted"; readonly keys: readonly GuardedKey[] };

export type CheckOutcome = (Accepted & { readonly kind: "passed" }) | Refused;
export type MergeOutcome = (Accepted & { readonly kind: "merged" }) | Refused;

/** Checks what merging would give now, and leaves the target alone. */
export async function checkWork(context: Context, request: WorkRequest): Promise<CheckOutcome> {
  const site = await siteOf(context);
  return underLock(context, site, request, () => buildAndCheck(context, site, request, false));
}

/** Moves the target to a commit whose tree has passed the check, and only from the tip that it was built on. */
export async function mergeWork(context: Context, request: WorkRequest): Promise<MergeOutcome> {
  return mergeWorkAt(context, await siteOf(context), request);
}

export function mergeWorkAt(context: Context, site: Site, request: WorkRequest): Promise<MergeOutcome> {
  const { worker, target, head } = request;
  return underLock(context, site, request, async () => {
    for (let tries = 0; tries < TRIES; tries++) {
      const passed = await buildAndCheck(context, site, request, site.signs);
      if (passed.kind !== "passed") return passed;
      if (passed.earlier) return { ...passed, kind: "merged" };
      const { tip, commit, checked } = passed;
      const move = { workerId: worker.id, repository: site.repository, target, head, tip, commit, checked };
      const moved = await moveTarget(context, move, request.confirm);
      if (moved.kind === "busy") return moved;
      if (moved.kind === "merged")
        return { ...passed, kind: "merged", warnings: [...passed.warnings, ...moved.warnings] };
    }
    const reason = `${target} got a new commit during each of ${TRIES} tries.`;
    return { kind: "busy", reason, files: [], advice: hint`Wait until nobody is committing to it.` };
  });
}

/** The files that merging the commit would change in the target, those that conflict included. */
export async function changedFiles(
  context: Context,
  { head, target }: Pick<WorkRequest, "head" | "target">,
): Promise<readonly string[]> {
  const site = await siteOf(context);
  const build = await buildMerge(context, site, await requireTip(site, target), head);
  return "files" in build ? build.files : [];
}

/** The untrusted settings that stand in a merge's way. An untrusted check does so even if another is given. */
export function untrustedFor(settings: WorkSettings, check: string | undefined): GuardedKey[] {
  const runsCommands = (check ?? settings.check) !== null;
  return settings.untrusted.filter((key) => key === "check" || (key === "worktree.setup" && runsCommands));
}

async function underLock<T>(context: Context, site: Site, request: WorkRequest, work: () => Promise<T>): Promise<T> {
  await pinCommit(site.runtime, site.top, request.worker.id, request.head);
  return withMergeLock(context, site.repository, async () => {
    await settleMoves(context, site.repository);
    return work();
  });
}

async function buildAndCheck(
  context: Context,
  site: Site,
  request: WorkRequest,
  signed: boolean,
): Promise<CheckOutcome> {
  const { worker, head, target, style, rerun = false } = request;
  const tip = await requireTip(site, target, request.trailers?.task && "drop the task");
  if (head === worktreeOf(worker)?.base) return { kind: "nothing_to_merge" };
  const build = await buildMerge(context, site, tip, head);
  // They are read under the lock, as the merge before this one may have changed them.
  const settings = workSettings(context);
  const line = request.check ?? settings.check;
  const commands = line === null ? null : { setup: settings.setup, check: line, wrapper: settings.wrapper };
  if (build.kind === "nothing_to_merge") return build;
  if (build.kind === "earlier") return describeEarlier(context, site, build, commands);
  if (build.kind === "conflict")
    return { kind: "conflict", tip: tip.commit, paths: build.paths, markers: build.markers };
  const keys = untrustedFor(settings, request.check);
  if (keys.length > 0) return { kind: "untrusted", keys };
  const { tree, files } = build;
  await request.admit?.(files);

  const parents = style === "squash" ? [tip.commit] : [tip.commit, head];
  const message = mergeMessage(request, build.commits, line);
  const commit = await commitTree(site.runtime, site.top, { tree, parents, message, signed });
  const passed = { kind: "passed", tip: tip.commit, tree, commit, files, earlier: false } as const;
  const inherited = inheritedWarnings(request, build.commits);
  if (commands === null) return { ...passed, check: null, checked: false, warnings: inherited };

  const check = (what: Tip, subject: string): Promise<Verdict> =>
    checkCommit(context, site, what, { workerId: worker.id, subject, commands, rerun });
  const { ok, step, record, tail, warnings } = await check({ commit, tree }, `${target} with ${worker.name}`);
  if (ok) return { ...passed, check: record, checked: true, warnings: [...inherited, ...warnings] };
  const alone = await check(tip, `${target} without ${worker.name}`);
  return {
    kind: "check_failed",
    tip: tip.commit,
    tree,
    record,
    tail,
    setupFailed: step === "setup",
    warnings,
    targetBroken: !alone.ok,
    targetRecord: alone.record,
  };
}

/**
 * A branch also holds whatever it began from. The target lacks some of that if the work began on another branch, or if
 * a person has since dropped or amended a commit.
 */
function inheritedWarnings({ worker, target }: WorkRequest, brought: readonly HistoryEntry[]): string[] {
  const inherited = upTo(brought, [worktreeOf(worker)?.base ?? []].flat());
  const [newest] = inherited;
  if (newest === undefined) return [];
  const named = `${shortId(newest.commit)} (${shorten(printableLine(newest.subject), 80)})`;
  return [
    `The merge includes ${plural(inherited.length, "commit")} that ${worker.name} began from and ${target} lacked, up to ${named}.`,
  ];
}

async function describeEarlier(
  context: Context,
  site: Site,
  { commit, checked }: MergedEarlier,
  commands: Commands | null,
): Promise<CheckOutcome> {
  const { runtime, top } = site;
  const [tip = "", tree = ""] = (await git(runtime, top, ["rev-parse", `${commit}^`, `${commit}^{tree}`])).split("\n");
  const files = await pathsBetween(runtime, top, [tip, commit]);
  const check = (checked && commands && passOf(context, site, tree, commands)) || null;
  return { kind: "passed", tip, tree, commit, files, check, checked, earlier: true, warnings: [] };
}
