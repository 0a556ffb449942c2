// Takes a worker's worktree from its saved step to where the worker can start in it.
import { mkdirSync } from "node:fs";
import { delimiter, isAbsolute, relative } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { printableLine, shorten } from "../base/text.ts";
import { pollUntil } from "../base/wait.ts";
import { ensureWorktree } from "../git/create-worktree.ts";
import { gitRuntime } from "../git/git.ts";
import { registeredTree, registeredTrees } from "../git/registered-tree.ts";
import type { Checkout } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import { gapWarnings, setupWarnings } from "../git/worktree-gaps.ts";
import type { Worker, WorktreeStep } from "../ledger/workers.ts";
import { inheritable } from "../lifecycle/environment.ts";
import { identify, mayLive } from "../process/identity.ts";
import { portOf } from "../project/ports.ts";
import { runProjectCommand } from "../project/run.ts";
import { assertTrusted, workSettings } from "../project/settings.ts";
import type { Context } from "../team/context.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { beginWorktreeStep } from "./worktree-step.ts";

/** Long enough for a git that has outlived its command, and is about to end by itself. */
const GIT_END_WAIT_MS = 2000;

type CheckoutStep = Extract<WorktreeStep, { kind: "checkout" }>;

/** The set-up's shell line. It throws if the project has one that is not trusted. */
export function trustedSetup(context: Context): string | null {
  const settings = workSettings(context);
  assertTrusted(settings, ["worktree.setup"]);
  return settings.setup;
}

/** Returns warnings. The step stays in the ledger, for the caller to end. */
export async function readyWorktree(
  context: Context,
  project: Checkout,
  worker: Worker,
  worktree: Worktree,
): Promise<string[]> {
  const { worktreeStep: step, cwd } = worker;
  const warnings = step?.kind === "checkout" ? await checkOut(context, worker, worktree, step) : [];
  // Git has no empty or untracked folders.
  if (mkdirSync(cwd, { recursive: true })) {
    const folder = printableLine(relative(worktree.path, cwd));
    warnings.push(`Git checked out no folder ${folder}, so the worker starts in an empty one.`);
  }
  warnings.push(...(await setUp(context, worker, worktree)));
  const [runtime, tree] = [gitRuntime(context), registeredTree(project.repository, worktree.path)];
  if (workSettings(context).setup !== null) warnings.push(...(await setupWarnings(runtime, tree)));
  return [...warnings, ...(await gapWarnings(runtime, tree))];
}

/** A git that was not killed with its command goes on writing files. */
export async function assertGitEnded({ runtime, signal }: Context, { name, worktreeStep }: Worker): Promise<void> {
  const git = worktreeStep?.kind === "checkout" ? worktreeStep.git : undefined;
  if (!git || (await pollUntil(() => !mayLive(runtime, git) || undefined, GIT_END_WAIT_MS, signal))) return;
  throw new IntercomError("busy", `Git (process ${git.pid}) is still checking out the worktree of ${name}.`, {
    hint: "Wait for that process or end it, then try again.",
  });
}

/** Names the caller's variables, such as `VIRTUAL_ENV`, that would lead the worker's tools into another checkout. */
export function variableWarnings({ runtime }: Context, { top, repository }: Checkout, { path }: Worktree): string[] {
  const checkouts = [top, ...registeredTrees(repository).keys()];
  const isElsewhere = (part: string): boolean =>
    isAbsolute(part) && !isInside(path, part) && checkouts.some((checkout) => isInside(checkout, part));
  const names = Object.entries(inheritable(runtime.env, { inWorktree: true }))
    .filter(([, value]) => value.split(delimiter).some(isElsewhere))
    .map(([name]) => name);
  if (names.length === 0) return [];
  const listed = shorten(printableLine(names.sort().join(", ")), 200);
  return [`The worker inherits variables that point into another checkout than its worktree: ${listed}.`];
}

async function checkOut(context: Context, worker: Worker, worktree: Worktree, step: CheckoutStep): Promise<string[]> {
  const { runtime, ledger, team, config, client, longStepSignal: signal } = context;
  const { head } = step;
  const wanted = head
    ? {
        ...worktree,
        base: head.commit,
        ...(head.branch === null ? { detached: true as const } : { branch: head.branch, detached: undefined }),
      }
    : worktree;
  const warnings = await ensureWorktree(runtime, team.root, wanted, config.worktree.copy, {
    cwd: worker.cwd,
    skipHooks: !!client.options.agent,
    signal,
    locked: (work) => withRepositoryLock(context, work),
    onSpawn: (pid) => {
      try {
        const git = identify(runtime, pid);
        if (git) ledger.workers.update(worker, { worktreeStep: { ...step, git } });
      } catch {
        // Git is running by now, so the checkout must go on. A recovery then can't tell whether that git has ended.
      }
    },
  });
  beginWorktreeStep(context, worker, { kind: "setup" });
  return warnings;
}

async function setUp(context: Context, { id, name }: Worker, { path }: Worktree): Promise<readonly string[]> {
  const line = trustedSetup(context);
  if (line === null) return [];
  const request = { kind: "setup", line, folder: path, port: portOf(context, path), workerId: id } as const;
  const { runtime, ledger, team, client, longStepSignal: signal } = context;
  const scope = { runtime, ledger, team, client, signal };
  const { ok, ending, exitCode, log, tail, warnings } = await runProjectCommand(scope, request);
  if (ok) return warnings;
  const output = tail.trim() === "" ? "It printed nothing." : `The end of its log:\n${tail.trimEnd()}`;
  throw new IntercomError("setup_failed", `${name} was not started: its worktree's set-up ${ending}. ${output}`, {
    hint: `Its whole log is ${log}. Mend worktree.setup or what it runs, then give the same command again.`,
    details: { exitCode, log, tail },
  });
}
