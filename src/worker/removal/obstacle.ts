import { hasCode, messageOf } from "../../base/errors.ts";
import { printableLine } from "../../base/text.ts";

/** Why a worktree or a branch stays. */
export interface Obstacle {
  /** `unsaved`: files that no commit holds. `failed`: git or the file system gave an error. */
  readonly why: "unmerged" | "unsaved" | "in_use" | "failed";
  readonly reason: string;
  /** Set if the worktree holds work that `worker diff` can show. */
  readonly holds?: "commits" | "files";
}

export function obstacle(why: Obstacle["why"], reason: string): Obstacle {
  return { why, reason: printableLine(reason) };
}

/** Whatever can't be proven safe to remove stays, so a failure is a reason. A cancel is thrown on. */
export function failureAsObstacle(error: unknown): Obstacle {
  if (hasCode(error, "cancelled")) throw error;
  return obstacle("failed", messageOf(error).replace(/\.?$/, "."));
}
