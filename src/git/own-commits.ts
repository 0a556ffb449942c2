import { entries } from "./git.ts";
import type { WorkingState } from "./working-state.ts";

/** How the reflog words a step that moves HEAD to a commit that already exists. Git never translates these. */
const MOVES = /^(reset|checkout|Branch): |^(merge|pull)\b.*: Fast-forward|^(rebase|pull)\b.*\((start|finish|abort)\): /;

/**
 * Whether HEAD holds a commit that was made in this worktree. Once the target contains HEAD, the history alone can't
 * tell merged work from a branch that has only caught up with its target, so the worktree's reflog is asked.
 */
export async function hasOwnCommit({ reader, head }: WorkingState, base: string): Promise<boolean> {
  const since = new Set(entries(await reader.git(["rev-list", `${base}..${head}`, "--"]), "\n"));
  if (since.size === 0) return false;
  const log = await reader.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]);
  const steps = entries(log, "\n").map((line) => ({
    commit: line.slice(0, head.length),
    words: line.slice(head.length + 1),
  }));
  // A reflog that is turned off, has expired or has missed a step proves nothing.
  if (steps[0]?.commit !== head || steps.at(-1)?.commit !== base) return true;
  return steps.some(({ commit, words }) => since.has(commit) && !MOVES.test(words));
}
