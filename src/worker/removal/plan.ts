// Decides whether a worktree can go without any work being lost. It changes nothing.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { cancelled } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import type { Runtime } from "../../base/runtime.ts";
import { shellWord } from "../../base/shell-word.ts";
import { describeFiles, listOf } from "../../git/account.ts";
import { differingCopies } from "../../git/changed-copies.ts";
import { strayFiles } from "../../git/check-out.ts";
import { isLockedByUser } from "../../git/create-worktree.ts";
import { withSafeDrivers } from "../../git/drivers.ts";
import { gitRuntime, type RegisteredTree } from "../../git/git.ts";
import { readUserSettings } from "../../git/merge-settings.ts";
import { projectCheckout } from "../../git/project-checkout.ts";
import { type Checkout, commitOf } from "../../git/repository.ts";
import { submoduleWithOwnCommits } from "../../git/submodule-commits.ts";
import type { Worktree } from "../../git/types.ts";
import { unsavedWorkIn } from "../../git/unsaved-work.ts";
import { inspectFolder } from "../../git/worktree-folder.ts";
import { headOf, nameNow } from "../../git/worktree-head.ts";
import type { Worker } from "../../ledger/workers.ts";
import { mayLive } from "../../process/identity.ts";
import type { Context } from "../../team/context.ts";
import { type BranchTip, obstacleOfTip, readTip } from "./commits.ts";
import { failureAsObstacle, type Obstacle, obstacle } from "./obstacle.ts";
import { type Occupant, occupantsOf } from "./occupants.ts";

export interface RemovalPlan {
  readonly project: Checkout;
  /** With the name that its branch has now. */
  readonly worktree: Worktree;
  /** Git's record of it, if there is one. */
  readonly tree: RegisteredTree | undefined;
  readonly hasFolder: boolean;
  /** The branch that was made for the worker, if it still exists. */
  readonly branch: BranchTip | undefined;
  /** Copied files that differ from their originals, although they have not changed since the worker first ran. */
  readonly discarded: readonly string[];
}

/** With `mergedOnly`, a worktree whose commits are only pushed stays too. */
export async function planRemoval(
  context: Context,
  worker: Worker,
  worktree: Worktree,
  { mergedOnly }: { readonly mergedOnly: boolean },
): Promise<RemovalPlan | Obstacle> {
  const occupants = await occupantsOf(context);
  const plan = await survey(context, worker, worktree, occupants, mergedOnly).catch(failureAsObstacle);
  if (context.signal?.aborted) throw cancelled();
  return plan;
}

async function survey(
  context: Context,
  worker: Worker,
  saved: Worktree,
  occupants: readonly Occupant[],
  mergedOnly: boolean,
): Promise<RemovalPlan | Obstacle> {
  const plain = gitRuntime(context);
  const project = await projectCheckout(plain, context.team.root);
  const runtime = withSafeDrivers(plain, project.top, await readUserSettings(plain, project.top));
  const { path } = saved;
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const folder = inspectFolder(project.repository, path);
  if (folder.kind === "foreign" || (stats && !stats.isDirectory())) {
    const advice = "Delete it yourself if you need nothing in it.";
    return obstacle("unsaved", `It is no longer a git worktree, so its files can't be checked. ${advice}`);
  }
  const { tree } = folder;
  const hasFolder = stats !== undefined;
  const user = obstacleOfUse(context, worker, saved, tree, hasFolder ? occupants : []);
  if (user) return user;

  const branch = await ownBranch(context, project, worker, saved);
  const worktree = { ...saved, branch: branch?.branch ?? saved.branch };
  const { worktreeStep } = worker;
  // While a worktree is made again, only the ledger may know what it had checked out.
  const head =
    (worktreeStep?.kind === "checkout" ? worktreeStep.head : undefined) ??
    (tree && (await headOf(runtime, project, saved, worker.createdMs)));
  const other = head && head.branch !== branch?.branch ? await readTip(context, worktree, head) : undefined;
  // Without a folder only git's record goes, and that can be all that holds the commits of a detached HEAD.
  const tips = [other, branch].filter((tip) => hasFolder || mergedOnly || tip?.branch === null);
  const [unmerged] = tips.flatMap((tip) => (tip && obstacleOfTip(tip, worktree, mergedOnly)) ?? []);

  // The files are looked at last, so that little time passes before they go.
  const isBegun = worktreeStep?.kind === "removal" && !hasFolder;
  const submodule = tree && !isBegun ? await submoduleWithOwnCommits(runtime, tree, [saved.base]) : undefined;
  const hasFiles = tree !== undefined && folder.kind !== "missing";
  const copies = hasFiles ? await copiesIn(context, project, worker, tree) : { edited: [], discarded: [] };
  const unsaved = hasFiles ? await unsavedIn(runtime, tree, folder.kind === "partial") : undefined;

  if (unsaved !== undefined) return { ...obstacle("unsaved", unsaved), holds: "files" };
  if (unmerged) return { ...unmerged, holds: "commits" };
  if (submodule !== undefined) {
    const advice = `Push them, or give them up with \`git worktree remove --force ${shellWord(path)}\`.`;
    return obstacle("unsaved", `Its submodule ${submodule} has commits or a stash that no remote has. ${advice}`);
  }
  if (copies.edited.length > 0) {
    const advice = "Copy what you need, then delete them from the worktree.";
    return obstacle(
      "unsaved",
      `It has edits to ignored files${listOf(copies.edited, copies.edited.length)}. ${advice}`,
    );
  }
  return { project, worktree, tree, hasFolder, branch, discarded: copies.discarded };
}

function obstacleOfUse(
  { runtime }: Context,
  { worktreeStep }: Worker,
  { path }: Worktree,
  tree: RegisteredTree | undefined,
  occupants: readonly Occupant[],
): Obstacle | undefined {
  const occupant = occupants.find(({ folder }) => isInside(path, folder));
  if (occupant) return obstacle("in_use", `${occupant.who} works in it.`);
  const writer = worktreeStep?.kind === "checkout" ? worktreeStep.git : undefined;
  if (writer && mayLive(runtime, writer)) return obstacle("in_use", `Git (process ${writer.pid}) still writes to it.`);
  if (tree === undefined || !isLockedByUser(tree)) return undefined;
  return obstacle("in_use", `It is locked: \`git worktree unlock ${shellWord(path)}\` frees it.`);
}

/** A branch that the worker renamed is still its own. One that it only switched to is not. */
async function ownBranch(
  context: Context,
  project: Checkout,
  { createdMs }: Worker,
  worktree: Worktree,
): Promise<BranchTip | undefined> {
  const runtime = gitRuntime(context);
  const branch = worktree.detached ? undefined : await nameNow(runtime, project, worktree.branch, createdMs);
  if (branch === undefined) return undefined;
  return readTip(context, worktree, { branch, commit: await commitOf(runtime, project.top, `refs/heads/${branch}`) });
}

async function unsavedIn(runtime: Runtime, tree: RegisteredTree, isPartial: boolean): Promise<string | undefined> {
  if (!isPartial) return unsavedWorkIn(runtime, tree);
  const files = await strayFiles(runtime, tree, ["--modified", "--others"]);
  return files.length === 0 ? undefined : `Its checkout is unfinished, and it has ${describeFiles(files)}.`;
}

/** A copy also differs if its original has changed since, or if the set-up wrote to it. Neither is the worker's work. */
async function copiesIn(
  context: Context,
  { top }: Checkout,
  { id, cwd }: Worker,
  tree: RegisteredTree,
): Promise<{ edited: string[]; discarded: string[] }> {
  const { config, ledger, team } = context;
  const places = { top, root: team.root, worktree: tree.path, cwd };
  const files = await differingCopies(gitRuntime(context), tree, places, config.worktree.copy);
  const firstRunMs = ledger.records.one("workerId = ? ORDER BY rowid", id)?.startedMs ?? 0;
  const isEdited = (file: string): boolean => Math.floor(lstatSync(join(tree.path, file)).ctimeMs) > firstRunMs;
  return { edited: files.filter(isEdited), discarded: files.filter((file) => !isEdited(file)) };
}
