// Finds the commit that holds a worker's work. An agent in a sandbox can't commit, so Intercom can do that for it.

import { basename, join } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { recordWrite } from "../base/journal.ts";
import { hint, step } from "../base/next-step.ts";
import { pinCommit, tipOfBranch } from "../git/build-merge.ts";
import { argsToListCopies } from "../git/copy-ignored.ts";
import { entries, gitResult, type RegisteredTree } from "../git/git.ts";
import { uncommittedMarkers } from "../git/markers.ts";
import { registeredTree, registeredTrees } from "../git/registered-tree.ts";
import { commitOf } from "../git/repository.ts";
import type { Worktree } from "../git/types.ts";
import { commitAll, readWork, statsOf, type WorkInTree } from "../git/work-in-tree.ts";
import { inspectFolder } from "../git/worktree-folder.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { pathOn, worktreeOf } from "../worker/remote-state.ts";
import { isSetAside, listPaths } from "./paths.ts";
import { type Site, siteOf } from "./site.ts";

/** `files` are those that Intercom has just committed. `markers` means that a conflict is not resolved yet. */
export type Committed =
  | { readonly kind: "committed"; readonly head: string; readonly files: readonly string[] }
  | { readonly kind: "markers"; readonly paths: readonly string[] };

export interface Uncommitted {
  readonly kind: "uncommitted";
  /** It can be empty while a merge is under way. */
  readonly files: readonly string[];
  readonly isMerging: boolean;
}

type InTree = Uncommitted & { readonly tree: RegisteredTree; readonly work: WorkInTree };

/**
 * Commits whatever is uncommitted, which completes a merge that was begun, and pins the result. It throws
 * `uncommitted_work` if no commit can hold the work, and `nothing_to_merge` if the worker has no branch.
 */
export async function commitWork(
  context: Context,
  worker: Worker,
  { message }: { readonly message: string },
): Promise<Committed> {
  if (worker.remote) return (await import("./remote-work.ts")).commitRemoteWork(context, worker, message);
  const site = await siteOf(context);
  const found = await findWorkHere(context, site, worker);
  const result = found.kind === "uncommitted" ? await commit(site, worker, found, message) : found;
  if (result.kind === "committed") await pinCommit(site.runtime, site.top, worker.id, result.head);
  return result;
}

/** It changes nothing. The commit is the one that the worktree is really on, whatever its branch is called now. */
export async function findWork(context: Context, site: Site, worker: Worker): Promise<Committed | Uncommitted> {
  if (worker.remote) return (await import("./remote-work.ts")).findRemoteWork(context, worker);
  return findWorkHere(context, site, worker);
}

async function findWorkHere(context: Context, site: Site, worker: Worker): Promise<Committed | InTree> {
  const worktree = requireWorktree(worker);
  const folder = inspectFolder(site.repository, worktree.path);
  if (folder.kind === "missing") {
    return { kind: "committed", head: await headWithoutFolder(site, worker, worktree), files: [] };
  }
  // The files that half a checkout lacks would be committed as the worker's deletions.
  if (folder.kind === "partial" || worker.worktreeStep) {
    throw new IntercomError("wrong_state", `The worktree of ${worker.name} is not whole.`, {
      hint: hint`${step("recover")} shows what was left unfinished, and ${step("worker resume", { names: [worker.id] })} finishes a checkout.`,
    });
  }
  const tree = registeredTree(site.repository, worktree.path);
  const work = await readWork(site.runtime, tree);
  if (work.stoppedIn) {
    throw new IntercomError("uncommitted_work", `${worker.name} is in the middle of a ${work.stoppedIn}.`, {
      hint: hint`Have it finish or abort that, with ${step("send", { to: worker.name }, "text")}, or do so in ${tree.path}.`,
    });
  }
  if (work.head === undefined) throw noBranch(worker, "is on a branch that has no commit");
  const paths = await unresolved(context, site, worker, tree, work);
  if (paths.length > 0) return { kind: "markers", paths };
  if (work.nested.length > 0) {
    const message = `${worker.name} has files in a repository within its worktree: ${listPaths(work.nested)}.`;
    throw new IntercomError("uncommitted_work", `${message} A merge would leave them out.`, {
      hint: `In ${tree.path}, commit the files of a submodule inside it. Ignore or remove any other repository.`,
      details: { files: work.nested },
    });
  }
  const exposed = await exposedCopies(context, site, worker, tree, work);
  if (exposed.length > 0) {
    const message = `The worktree of ${worker.name} doesn't ignore files that were copied from ${site.top}, and may hold secrets: ${listPaths(exposed)}.`;
    throw new IntercomError("uncommitted_work", message, {
      hint: `In ${tree.path}, list them in .gitignore or delete them. If they belong in git, commit them there yourself.`,
      details: { files: exposed },
    });
  }
  const files = [...work.changed, ...work.untracked];
  const isMerging = work.mergingSinceMs !== undefined;
  return files.length > 0 || isMerging
    ? { kind: "uncommitted", files, isMerging, tree, work }
    : { kind: "committed", head: work.head, files: [] };
}

/** It may lie on another machine. */
export function requireWorktree(worker: Worker): Worktree {
  const worktree = worktreeOf(worker);
  if (worktree) return worktree;
  throw new IntercomError("nothing_to_merge", `${worker.name} has no worktree, and so no branch to merge.`, {
    hint: worker.forgotten
      ? "It has been forgotten. If its branch was kept, merge that with git."
      : `Whatever it has changed is already in ${pathOn(worker, worker.cwd)}.`,
  });
}

async function commit(site: Site, worker: Worker, { tree, work }: InTree, message: string): Promise<Committed> {
  const text = message.replaceAll("\0", "").trim() || `Commit the work of ${worker.name}`;
  const { head, files } = await commitAll(site.runtime, tree, work, text);
  if (head !== work.head) recordWrite({ place: "commit", id: head, before: null, after: { name: worker.name, files } });
  return { kind: "committed", head, files };
}

/**
 * A conflict over a deleted or a binary file has no markers, and keeping the file as it is may be the right answer. So
 * that one counts as resolved once the file has changed, or the author has read mail since the merge began. A file that
 * git has set aside is never right under that name.
 */
async function unresolved(
  { ledger }: Context,
  { runtime }: Site,
  worker: Worker,
  tree: RegisteredTree,
  { changed, unmerged, mergingSinceMs }: WorkInTree,
): Promise<string[]> {
  if (mergingSinceMs === undefined) return uncommittedMarkers(runtime, tree, unmerged, ["HEAD"]);
  const marked = [
    ...(await uncommittedMarkers(runtime, tree, changed, ["HEAD", "MERGE_HEAD"])),
    ...changed.filter((path) => isSetAside(path) && statsOf(join(tree.path, path))),
  ];
  if ((ledger.workers.find(worker.id)?.tookMailMs ?? 0) > mergingSinceMs) return [...new Set(marked)];
  const untouched = unmerged.filter((path) => (statsOf(join(tree.path, path))?.ctimeMs ?? Infinity) <= mergingSinceMs);
  return [...new Set([...marked, ...untouched])];
}

/** The untracked files that `worktree.copy` took from the team's checkout. A rewritten `.gitignore` exposes them. */
async function exposedCopies(
  { config, team }: Context,
  { runtime, top }: Site,
  { cwd }: Worker,
  tree: RegisteredTree,
  { untracked }: WorkInTree,
): Promise<string[]> {
  if (untracked.length === 0 || config.worktree.copy.length === 0) return [];
  const args = argsToListCopies({ top, root: team.root, worktree: tree.path, cwd }, config.worktree.copy);
  // Patterns that git refuses have copied nothing.
  const copied = new Set(entries((await gitResult(runtime, team.root, args)).stdout));
  return untracked.filter((path) => copied.has(path));
}

/** Git's record of a worktree outlives its folder, and knows the branch even if that was renamed. */
async function headWithoutFolder(site: Site, worker: Worker, { path, branch }: Worktree): Promise<string> {
  const { runtime, top, repository } = site;
  const tree = registeredTrees(repository).get(path.normalize());
  const recorded = tree && commitOf(runtime, top, `worktrees/${basename(tree.gitDir)}/HEAD`).catch(() => undefined);
  const head = (await recorded) ?? (await tipOfBranch(runtime, top, branch))?.commit;
  if (head === undefined) throw noBranch(worker, `has lost both its worktree and its branch ${branch}`);
  return head;
}

function noBranch({ name }: Worker, why: string): IntercomError {
  return new IntercomError("nothing_to_merge", `${name} ${why}.`, {
    hint: "If its work is on another branch, merge that with git.",
  });
}
