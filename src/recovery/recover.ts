import { oldMonitorRecord } from "../compat/monitor.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import { daemons } from "./daemons.ts";
import { merges } from "./merges.ts";
import type { Examination, PendingWork, Recoverable, Recovered, Recovery } from "./recoverable.ts";
import { terminalRuns } from "./terminal-runs.ts";
import { worktreeSteps } from "./worktree-steps.ts";

/** Everything that can be left half done. `status`, `doctor` and `recover` all read this list. */
const KINDS: readonly Recoverable[] = [terminalRuns, worktreeSteps, merges, daemons, oldMonitorRecord];

/** Lists what has stopped part of the way. It does not call core. */
export function pendingOf(scope: TeamScope, conversation: string | null): PendingWork {
  const found = KINDS.map((kind) => kind.list(scope, conversation));
  return {
    fences: found.flatMap(({ fences }) => fences),
    unfinished: found.flatMap(({ unfinished }) => unfinished),
  };
}

/** Lists what needs recovering, with the evidence. It changes nothing. */
export async function examine(context: Context): Promise<Examination> {
  const found = await Promise.all(KINDS.map((kind) => kind.examine(context)));
  return {
    fences: found.flatMap(({ fences }) => fences),
    unfinished: found.flatMap(({ unfinished }) => unfinished),
    otherCores: found.flatMap(({ otherCores }) => otherCores),
  };
}

/** Continues one piece of work, or gives it up. An id that no kind accepts is refused as an unknown record. */
export function recoverById(context: Context, id: string, recovery: Recovery): Promise<Recovered> {
  const kind = KINDS.find(({ accepts }) => accepts(id)) ?? terminalRuns;
  return kind.recover(context, id, recovery);
}
