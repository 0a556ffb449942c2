// What a person should know about their checkout once the target has moved.
import { messageOf } from "../base/errors.ts";
import { type Branch, holderOf, located } from "../git/branch-holder.ts";
import { withFiles } from "../git/checkout-busy.ts";
import { type FileChange, isFile, isSubmodule, stagedAgainst, thingAt } from "../git/checkout-files.ts";
import type { RegisteredTree } from "../git/git.ts";
import { decoded } from "../git/steady-git.ts";
import type { Merge } from "../ledger/merges.ts";
import type { Context } from "../team/context.ts";

export interface FinishedMove {
  readonly row: Merge;
  readonly branch: Branch;
  readonly changes: readonly FileChange[];
  /** The checkout that was updated. */
  readonly tree: RegisteredTree | undefined;
  readonly stagedBefore: readonly string[];
  /** The lock files that git left, if it was killed after it had moved the branch. */
  readonly locks: readonly string[];
}

/** It never throws, as the merge has happened. */
export async function warningsAfterMove(context: Context, move: FinishedMove): Promise<string[]> {
  const found = await (move.tree ? inUpdated(context, move, move.tree) : inLatecomer(context, move)).catch(
    (error: unknown) => [`The checkout could not be looked at after the merge. ${messageOf(error)}`],
  );
  if (move.locks.length === 0) return found;
  return [...found, withFiles("Git was killed, and may have left lock files for you to delete.", move.locks)];
}

async function inUpdated({ runtime }: Context, move: FinishedMove, tree: RegisteredTree): Promise<string[]> {
  const before = new Set(move.stagedBefore);
  const staged = (await stagedAgainst(runtime, tree, move.row.commit)).filter((path) => !before.has(path));
  const pathsOf = (test: (change: FileChange) => boolean): string[] =>
    move.changes.filter(test).map(({ path }) => path);
  const added = new Set(pathsOf(({ from }) => from === undefined).map((path) => path.toLowerCase()));
  const hasStayed = ({ path, from, to }: FileChange): boolean =>
    to === undefined &&
    (isSubmodule(from) ? thingAt(tree, path) !== undefined : isFile(tree, path) && !added.has(path.toLowerCase()));
  return [
    ...warning(
      `Files were staged in ${tree.path} during the merge, as a failed switch of branch does. Look at them before you commit.`,
      staged,
    ),
    ...warning(
      `The merge changed submodules. Run \`git submodule update --init\` in ${tree.path} before you commit.`,
      pathsOf(({ to }) => isSubmodule(to)),
    ),
    ...warning(`The merge removes these from git, but they are still in ${tree.path}.`, pathsOf(hasStayed)),
  ];
}

/** Git lets a checkout switch to a locked branch. It then has the old tip's files, and a commit would undo the merge. */
async function inLatecomer({ runtime, team }: Context, { branch, row, changes }: FinishedMove): Promise<string[]> {
  const holder = await holderOf(runtime, branch);
  if (holder === undefined) return [];
  const tree = await located(runtime, holder, team.root);
  const staged = new Set(await stagedAgainst(runtime, tree, row.commit));
  return warning(
    `${tree.path} switched to ${row.target} during the merge. Before you commit there, run \`git read-tree -m -u ${row.tip} ${row.commit}\`, which updates its files.`,
    changes.map(({ path }) => path).filter((path) => staged.has(path)),
  );
}

function warning(sentence: string, paths: readonly string[]): string[] {
  return paths.length > 0 ? [withFiles(sentence, paths.map(decoded))] : [];
}
