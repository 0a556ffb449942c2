import { messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { plural, printableLine } from "../base/text.ts";
import { git } from "./git.ts";
import { checkoutOf, uncommittedFiles } from "./repository.ts";
import type { GitState, Worktree } from "./types.ts";

const MAX_FILES_LISTED = 100;

/** Reads the worktree's branch, commits and uncommitted files. It never throws, so git can't block a handoff. */
export async function worktreeState(runtime: Runtime, { path, base }: Worktree): Promise<GitState> {
  try {
    const [, branch, ahead, files] = await Promise.all([
      assertCheckedOut(runtime, path),
      git(runtime, path, ["branch", "--show-current"]),
      git(runtime, path, ["rev-list", "--count", `${base}..HEAD`, "--"]),
      uncommittedFiles(runtime, path),
    ]);
    return {
      known: true,
      branch: branch.trim() || null,
      commitsAhead: Number(ahead),
      uncommitted: files.slice(0, MAX_FILES_LISTED),
      uncommittedCount: files.length,
    };
  } catch (error) {
    return { known: false, why: messageOf(error) };
  }
}

/** If a worktree has lost its `.git` file, git would report on the enclosing repository instead. */
export async function assertCheckedOut(runtime: Runtime, path: string): Promise<void> {
  const { top } = await checkoutOf(runtime, path);
  if (top.normalize() !== path.normalize()) throw new Error(`${path} is no longer a git worktree.`);
}

export function describeState(state: GitState): string {
  if (!state.known) return `Git's state is unknown. ${state.why}`;
  const { branch, commitsAhead, uncommitted, uncommittedCount } = state;
  const files = uncommittedCount === 0 ? "nothing uncommitted" : describeFiles(uncommitted, uncommittedCount);
  return `${branch === null ? "Detached HEAD" : `Branch ${branch}`}, ${plural(commitsAhead, "commit")} ahead, ${files}.`;
}

export function describeFiles(files: readonly string[], count: number = files.length): string {
  const shown = files.slice(0, 5).map(printableLine);
  const more = count > shown.length ? ` and ${count - shown.length} more` : "";
  return `${plural(count, "uncommitted file")} (${shown.join(", ")}${more})`;
}
