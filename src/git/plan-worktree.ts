// Chooses a new worktree's folder, branch and commit. It changes nothing, so the plan can be saved first.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { hasCode, IntercomError, messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { describeFiles } from "./account.ts";
import { type GitPlace, git, gitResult } from "./git.ts";
import { enclosingCheckout, projectCheckout } from "./project-checkout.ts";
import { registeredTrees } from "./registered-tree.ts";
import { type Checkout, checkoutOf, commitOf, refNames, uncommittedFiles } from "./repository.ts";
import { freeSlug } from "./slug.ts";
import type { Worktree } from "./types.ts";
import { headOf } from "./worktree-head.ts";
import { assertNoCommittedLink, worktreesFolder } from "./worktrees-folder.ts";

export interface WorktreeRequest {
  readonly root: string;
  readonly name: string;
  /** Where the worker would have worked without a worktree. */
  readonly cwd: string;
  /** A git revision or, failing that, a worker. */
  readonly base?: string | undefined;
  /** Finds the worker that `base` names. */
  readonly findWorker?: (name: string) => BaseWorker | undefined;
  readonly detached?: boolean | undefined;
  /** By default, the branch that the root is on. */
  readonly target?: string | undefined;
  /** The base has nothing to do with the checkout's files, and `cwd` may be a folder that only the base has. */
  readonly isBaseFromHome?: boolean | undefined;
  /** Worktree paths that are recorded for other workers, whether or not they exist yet. */
  readonly reserved: readonly string[];
}

interface BaseWorker {
  readonly worktree: Worktree | null;
  readonly createdMs: number;
}

export interface WorktreePlan {
  readonly worktree: Worktree;
  /** The folder in the worktree that corresponds to the requested `cwd`. */
  readonly cwd: string;
  readonly warnings: readonly string[];
}

interface Base {
  readonly commit: string;
  /** The checkout whose uncommitted files a user might expect to come along. */
  readonly source: GitPlace | undefined;
}

export async function planWorktree(runtime: Runtime, request: WorktreeRequest): Promise<WorktreePlan> {
  const { root, detached, isBaseFromHome } = request;
  const isOnlyInBase = isBaseFromHome && !existsSync(request.cwd);
  const cwd = isOnlyInBase ? request.cwd : realpathSync.native(request.cwd);
  const project = await projectCheckout(runtime, root);
  await assertNoCommittedLink(runtime, root);
  const [callers = project.top, holder] = await Promise.all([
    checkoutHolding(runtime, project, runtime.cwd),
    checkoutHolding(runtime, project, cwd),
  ]);
  if (holder === undefined) throw outsideRepository(cwd);
  const [{ commit, source }, slug, target] = await Promise.all([
    baseOf(runtime, project, holder === project.top ? callers : holder, request),
    chooseSlug(runtime, project, request),
    request.target ?? currentBranch(runtime, root),
  ]);
  const folder = relative(topOf(holder), cwd);
  if (isOnlyInBase) await assertFolderIn(runtime, project, commit, folder);
  const path = join(worktreesFolder(root), slug);
  const head = detached ? { branch: "HEAD", detached } : { branch: `intercom/${slug}` };
  return {
    worktree: { path, ...head, base: commit, target },
    cwd: join(path, folder),
    warnings: source === undefined || detached || isBaseFromHome ? [] : await uncommittedWarnings(runtime, source),
  };
}

/** The checkout of the project's repository that a folder is in. A worker's is reached through its registration. */
async function checkoutHolding(runtime: Runtime, project: Checkout, folder: string): Promise<GitPlace | undefined> {
  const trees = registeredTrees(project.repository);
  for (let top = folder; ; top = dirname(top)) {
    const known = top === project.top ? top : trees.get(top.normalize());
    if (known) return known;
    if (existsSync(join(top, ".git")) || top === dirname(top)) break;
  }
  const found = await checkoutOf(runtime, folder).catch(() => undefined);
  return found?.repository === project.repository ? found.top : undefined;
}

async function assertFolderIn(runtime: Runtime, { top }: Checkout, commit: string, folder: string): Promise<void> {
  const { stdout } = await gitResult(runtime, top, ["cat-file", "-t", `${commit}:${folder.replaceAll(sep, "/")}`]);
  if (stdout.trim() === "tree") return;
  throw new IntercomError("invalid_input", `Neither the base nor ${top} has a folder ${printableLine(folder)}.`, {
    hint: "Name a folder that exists.",
  });
}

function outsideRepository(cwd: string): IntercomError {
  const other = enclosingCheckout(cwd);
  const why = other ? `: ${other} is a submodule or another repository` : "";
  return new IntercomError("invalid_input", `${cwd} is outside the team's repository, so no worktree holds it${why}.`, {
    hint: `Choose a folder inside the repository${other ? ", begin a team in that other one" : ""}, or start the worker without a worktree.`,
  });
}

async function baseOf(
  runtime: Runtime,
  project: Checkout,
  source: GitPlace,
  { base, findWorker }: WorktreeRequest,
): Promise<Base> {
  const commit = await commitIfAny(runtime, source, base ?? "HEAD");
  if (commit !== undefined) return { commit, source };
  if (base === undefined) {
    const branch = printableLine((await currentBranch(runtime, source)) ?? "HEAD");
    throw new IntercomError("invalid_input", `The branch ${branch} of ${topOf(source)} has no commit yet.`, {
      hint: "Make a first commit, or give another branch as the base.",
    });
  }
  const worker = findWorker?.(base);
  const workers = worker && (await workersBase(runtime, project, worker));
  if (workers) return workers;
  const what = worker ? "is a worker that has no worktree or branch" : `names no commit in ${topOf(source)}`;
  throw new IntercomError("invalid_input", `The base "${printableLine(base)}" ${what}.`, {
    hint: "Give a branch, a tag, a commit, or a worker that has a worktree. `git branch --all` lists the branches.",
  });
}

async function workersBase(
  runtime: Runtime,
  project: Checkout,
  { worktree, createdMs }: BaseWorker,
): Promise<Base | undefined> {
  const head = worktree && (await headOf(runtime, project, worktree, createdMs));
  if (!head) return undefined;
  const source = existsSync(worktree.path) ? registeredTrees(project.repository).get(worktree.path) : undefined;
  return { commit: head.commit, source };
}

function commitIfAny(runtime: Runtime, place: GitPlace, revision: string): Promise<string | undefined> {
  return commitOf(runtime, place, revision).catch((error: unknown) => {
    if (!hasCode(error, "wrong_state")) throw error;
    return undefined;
  });
}

async function currentBranch(runtime: Runtime, place: GitPlace): Promise<string | null> {
  return (await git(runtime, place, ["branch", "--show-current"])).replace(/\n$/, "") || null;
}

/**
 * Chooses a slug that no branch, worktree or folder uses, so that nothing left by a closed worker or by anybody else is
 * taken over. A remote's branches count too, as a push to one would be rejected.
 */
async function chooseSlug(
  runtime: Runtime,
  { repository }: Checkout,
  { root, name, reserved, detached }: WorktreeRequest,
): Promise<string> {
  const folder = worktreesFolder(root);
  const refs = await refNames(runtime, root, ["refs/heads/intercom", "refs/remotes/**/intercom/**"]);
  if (refs.includes("refs/heads/intercom") && !detached) {
    throw new IntercomError("wrong_state", 'Git can\'t make a branch intercom/… beside one named "intercom".', {
      hint: "Rename that branch with `git branch -m intercom NEW-NAME`.",
    });
  }
  const paths = [...registeredTrees(repository).keys(), ...reserved];
  const used = [
    ...refs.map((ref) => /^refs\/(?:heads|remotes\/.+?)\/intercom\/([^/]+)/.exec(ref)?.[1] ?? ""),
    ...paths.filter((path) => dirname(path) === folder.normalize()).map((path) => basename(path)),
  ];
  // macOS and Windows can't hold two names that differ only in case.
  const taken = new Set(used.map((slug) => slug.toLowerCase().normalize()));
  const exists = (slug: string): boolean =>
    existsSync(`${folder}/`) && lstatSync(join(folder, slug), { throwIfNoEntry: false }) !== undefined;
  return freeSlug(name, (slug) => taken.has(slug) || exists(slug));
}

async function uncommittedWarnings(runtime: Runtime, source: GitPlace): Promise<string[]> {
  const checkout = topOf(source);
  try {
    const files = await uncommittedFiles(runtime, source);
    return files.length === 0 ? [] : [`The worktree lacks ${describeFiles(files)} of ${checkout}.`];
  } catch (error) {
    return [`The worktree lacks any uncommitted files of ${checkout}, which couldn't be listed: ${messageOf(error)}`];
  }
}

function topOf(place: GitPlace): string {
  return typeof place === "string" ? place : place.path;
}
