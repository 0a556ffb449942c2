import { existsSync, lstatSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { hasCode, IntercomError, messageOf } from "../base/errors.ts";
import { isInside, realPathIfExists } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { copyIgnored } from "./copy-ignored.ts";
import {
  type Checkout,
  checkoutOf,
  commitOf,
  git,
  hasBranch,
  refNames,
  registrations,
  uncommittedFiles,
} from "./git.ts";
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
  /** Paths that other workers have on record, made yet or not. */
  readonly reserved: readonly string[];
}

export interface WorktreePlan {
  readonly worktree: Worktree;
  /** The requested folder's counterpart in the worktree. */
  readonly cwd: string;
  readonly warnings: readonly string[];
}

/** Chooses the folder, branch and commit, and changes nothing, so that the choice can be saved before it is made. */
export async function planWorktree(runtime: Runtime, request: WorktreeRequest): Promise<WorktreePlan> {
  const { root, cwd } = request;
  const project = await projectCheckout(runtime, root);
  await assertNoCommittedLink(runtime, root);
  const sibling = async (folder: string): Promise<Checkout | undefined> => {
    const found = folder === root ? project : await checkoutOf(runtime, folder).catch(() => undefined);
    return found?.repository === project.repository ? found : undefined;
  };
  const [caller = project, target] = await Promise.all([sibling(runtime.cwd), sibling(cwd)]);
  if (target === undefined) {
    throw new IntercomError("invalid_input", `${cwd} is outside the team's repository, so no worktree holds it.`, {
      hint: "Choose a folder inside the repository, or start the worker without a worktree.",
    });
  }
  const [base, slug, warnings] = await Promise.all([
    baseCommit(runtime, caller.top, request.base),
    chooseSlug(runtime, request),
    leftBehind(runtime, caller.top),
  ]);
  const path = join(worktreesFolder(root), slug);
  const worktree = { path, branch: `intercom/${slug}`, base };
  return { worktree, cwd: join(path, relative(target.top, realpathSync.native(cwd))), warnings };
}

/**
 * Makes a planned worktree, or makes it again from its branch if its folder has gone, and gives warnings.
 * Git fails when two are added to one repository at once, so callers take turns.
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
  // A root below the repository's top has its worktrees inside the checkout, where they must not be committed.
  const ignore = join(dirname(path), ".gitignore");
  if (isInside(top, path) && !lstatSync(ignore, { throwIfNoEntry: false })) writeFileSync(ignore, "*\n");
  if ((await registeredPaths(runtime, root)).includes(path)) await git(runtime, root, ["worktree", "remove", path]);
  const exists = await hasBranch(runtime, root, branch);
  const what = exists ? [path, branch] : ["--no-track", "-b", branch, path, base];
  await git(runtime, root, ["worktree", "add", "--quiet", ...what], CHECKOUT_TIMEOUT_MS);
  return copyIgnored(runtime, { top, root, worktree: path }, copy);
}

function worktreesFolder(root: string): string {
  return realPathIfExists(`${root}.worktrees`);
}

/** A link that came with a clone could put the repository's files anywhere, such as among an agent's extensions. */
async function assertNoCommittedLink(runtime: Runtime, root: string): Promise<void> {
  const folder = `${root}.worktrees`;
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const listing = git(runtime, dirname(folder), ["ls-files", "--", `:(literal,icase)${basename(folder)}`]);
  // Git fails where no repository lies around the link, which is then the user's own.
  if ((await listing.catch(() => "")) === "") return;
  throw new IntercomError("not_allowed", `${folder} is a link that the repository brings, so no worktree goes there.`, {
    hint: "Remove the link with `git rm`, or start the worker without a worktree.",
  });
}

export async function projectCheckout(runtime: Runtime, root: string): Promise<Checkout> {
  return checkoutOf(runtime, root).catch((cause: unknown) => {
    if (!hasCode(cause, "wrong_state")) throw cause;
    throw new IntercomError("invalid_input", `A worktree needs a git repository at ${root}. ${cause.message}`, {
      hint: "Run `git init` and make a first commit, or start the worker without a worktree.",
      cause,
    });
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

/** Whatever a closed worker or anybody else left under a slug stays theirs. */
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

async function leftBehind(runtime: Runtime, checkout: string): Promise<string[]> {
  try {
    const files = await uncommittedFiles(runtime, checkout);
    return files.length === 0 ? [] : [`The worktree lacks ${describeFiles(files)} of ${checkout}.`];
  } catch (error) {
    return [`The worktree lacks any uncommitted files of ${checkout}, which couldn't be listed: ${messageOf(error)}`];
  }
}
