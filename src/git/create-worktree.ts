import { existsSync, lstatSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { IntercomError, messageOf } from "../base/errors.ts";
import { recordingPath, recordPresence } from "../base/journal.ts";
import { isInside, realPathIfExists } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { copyIgnored } from "./copy-ignored.ts";
import { git } from "./git.ts";
import { projectCheckout } from "./project-checkout.ts";
import {
  type Checkout,
  checkoutOf,
  commitOf,
  hasBranch,
  refNames,
  registrations,
  uncommittedFiles,
} from "./repository.ts";
import { freeSlug } from "./slug.ts";
import type { Worktree } from "./types.ts";
import { describeFiles } from "./worktree-state.ts";

export const CHECKOUT_TIMEOUT_MS = 10 * 60_000;

export interface WorktreeRequest {
  readonly root: string;
  readonly name: string;
  /** Where the worker would have worked without a worktree. */
  readonly cwd: string;
  readonly base?: string | undefined;
  /** Worktree paths that are recorded for other workers, whether or not they exist yet. */
  readonly reserved: readonly string[];
}

export interface WorktreePlan {
  readonly worktree: Worktree;
  /** The folder in the worktree that corresponds to the requested `cwd`. */
  readonly cwd: string;
  readonly warnings: readonly string[];
}

/** Chooses the folder, branch and commit. It changes nothing, so the plan can be saved before it is carried out. */
export async function planWorktree(runtime: Runtime, request: WorktreeRequest): Promise<WorktreePlan> {
  const { root, cwd } = request;
  const project = await projectCheckout(runtime, root);
  await assertNoCommittedLink(runtime, root);
  const checkoutInProject = async (folder: string): Promise<Checkout | undefined> => {
    const found = folder === root ? project : await checkoutOf(runtime, folder).catch(() => undefined);
    return found?.repository === project.repository ? found : undefined;
  };
  const [caller = project, target] = await Promise.all([checkoutInProject(runtime.cwd), checkoutInProject(cwd)]);
  if (target === undefined) {
    throw new IntercomError("invalid_input", `${cwd} is outside the team's repository, so no worktree holds it.`, {
      hint: "Choose a folder inside the repository, or start the worker without a worktree.",
    });
  }
  const [base, slug, warnings] = await Promise.all([
    baseCommit(runtime, caller.top, request.base),
    chooseSlug(runtime, request),
    uncommittedWarnings(runtime, caller.top),
  ]);
  const path = join(worktreesFolder(root), slug);
  const worktree = { path, branch: `intercom/${slug}`, base };
  return { worktree, cwd: join(path, relative(target.top, realpathSync.native(cwd))), warnings };
}

/**
 * Creates a planned worktree, or recreates it from its branch if its folder has gone. Returns warnings. Git fails when
 * two worktrees are added to one repository at once, so the caller must hold a lock.
 */
export async function ensureWorktree(
  runtime: Runtime,
  root: string,
  { path, branch, base }: Worktree,
  copy: readonly string[],
): Promise<string[]> {
  if (existsSync(join(path, ".git"))) return [];
  const { top } = await projectCheckout(runtime, root);
  await assertNoCommittedLink(runtime, root);
  mkdirSync(dirname(path), { recursive: true });
  // If the root is a subfolder of the repository, its worktrees lie inside the checkout and must not be committed.
  const ignore = join(dirname(path), ".gitignore");
  if (isInside(top, path) && !lstatSync(ignore, { throwIfNoEntry: false })) writeFileSync(ignore, "*\n");
  if ((await registeredPaths(runtime, root)).includes(path)) await git(runtime, root, ["worktree", "remove", path]);
  const exists = await hasBranch(runtime, root, branch);
  const what = exists ? [path, branch] : ["--no-track", "-b", branch, path, base];
  try {
    await recordingPath("worktree", path, () =>
      git(runtime, root, ["worktree", "add", "--quiet", ...what], { timeoutMs: CHECKOUT_TIMEOUT_MS }),
    );
  } finally {
    // Git makes the branch first, and keeps it if the checkout fails.
    if (!exists) recordPresence("branch", branch, false, await hasBranch(runtime, root, branch));
  }
  return copyIgnored(runtime, { top, root, worktree: path }, copy);
}

function worktreesFolder(root: string): string {
  return realPathIfExists(`${root}.worktrees`);
}

/**
 * Refuses a worktrees folder that is a symbolic link tracked by git. A cloned repository could use such a link to have
 * its files checked out anywhere, such as among an agent's extensions.
 */
async function assertNoCommittedLink(runtime: Runtime, root: string): Promise<void> {
  const folder = `${root}.worktrees`;
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const listing = git(runtime, dirname(folder), ["ls-files", "--", `:(literal,icase)${basename(folder)}`]);
  // Git fails if the link is not inside a repository. In that case the user made the link, and it is allowed.
  if ((await listing.catch(() => "")) === "") return;
  throw new IntercomError("not_allowed", `${folder} is a link that the repository brings, so no worktree goes there.`, {
    hint: "Remove the link with `git rm`, or start the worker without a worktree.",
  });
}

async function baseCommit(runtime: Runtime, folder: string, base: string | undefined): Promise<string> {
  return commitOf(runtime, folder, base ?? "HEAD").catch((cause: unknown) => {
    throw base === undefined
      ? new IntercomError("invalid_input", `${folder} has no commit yet.`, { hint: "Make a first commit.", cause })
      : new IntercomError("invalid_input", `The base "${printableLine(base)}" names no commit in ${folder}.`, {
          hint: "Give a branch, tag or commit. `git branch --all` lists the branches.",
          cause,
        });
  });
}

/**
 * Chooses a slug that no branch, worktree or folder uses, so that nothing left by a closed worker or by anybody else is
 * taken over.
 */
async function chooseSlug(runtime: Runtime, { root, name, reserved }: WorktreeRequest): Promise<string> {
  const folder = worktreesFolder(root);
  const [refs, paths] = await Promise.all([
    refNames(runtime, root, ["refs/heads/intercom"]),
    registeredPaths(runtime, root),
  ]);
  if (refs.includes("refs/heads/intercom")) {
    throw new IntercomError("wrong_state", 'Git can\'t make a branch intercom/… beside one named "intercom".', {
      hint: "Rename that branch with `git branch -m intercom NEW-NAME`.",
    });
  }
  const used = [
    ...refs.map((ref) => ref.split("/")[3] ?? ""),
    ...[...paths, ...reserved].filter((path) => dirname(path) === folder).map((path) => basename(path)),
  ];
  // macOS and Windows can't hold two names that differ only in case.
  const taken = new Set(used.map((slug) => slug.toLowerCase().normalize()));
  return freeSlug(name, (slug) => taken.has(slug) || !!lstatSync(join(folder, slug), { throwIfNoEntry: false }));
}

async function registeredPaths(runtime: Runtime, root: string): Promise<string[]> {
  return (await registrations(runtime, root)).map(({ path }) => path);
}

async function uncommittedWarnings(runtime: Runtime, checkout: string): Promise<string[]> {
  try {
    const files = await uncommittedFiles(runtime, checkout);
    return files.length === 0 ? [] : [`The worktree lacks ${describeFiles(files)} of ${checkout}.`];
  } catch (error) {
    return [`The worktree lacks any uncommitted files of ${checkout}, which couldn't be listed: ${messageOf(error)}`];
  }
}
