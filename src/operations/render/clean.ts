import { plural } from "../../base/text.ts";
import type { Cleaned } from "../../clean/clean.ts";
import type { Removed } from "../../clean/finished.ts";
import type { DroppedHistory } from "../../clean/history.ts";
import type { Kept } from "../../clean/kept.ts";
import { discardedLine } from "./forget.ts";
import { joined, lines } from "./text.ts";

export function renderCleaned({ dryRun, removed, checkWorktree, kept, history }: Cleaned): string {
  return lines(
    ...removed.map((each) => renderRemoved(each, dryRun)),
    checkWorktree && `${dryRun ? "Would remove" : "Removed"} the worktree for checks, ${checkWorktree}.`,
    removed.length === 0 && checkWorktree === null && "No worker to forget, and nothing to remove.",
    history && renderHistory(history, dryRun),
    kept.length && lines("Kept:", ...kept.map(renderKept)),
    dryRun && "Nothing was changed.",
  );
}

function renderRemoved({ id, name, forgotten, worktree, branch, discarded }: Removed, dryRun: boolean): string {
  const things = joined(" and ", worktree && `its worktree ${worktree}`, branch && `its branch ${branch}`);
  const [forget, remove] = dryRun ? ["Would forget", "remove"] : ["Forgot", "removed"];
  return lines(
    forgotten
      ? `${forget} ${name} (${id})${things && `, and ${remove} ${things}`}.`
      : `${name} (${id}) is already forgotten. ${dryRun ? "Would remove" : "Removed"} ${things}.`,
    discarded.length && `  ${discardedLine(discarded)}`,
  );
}

function renderHistory({ workers, messages, logLines, logs, pins, tasks }: DroppedHistory, dryRun: boolean): string {
  const counts = Object.entries({
    message: messages,
    "log line": logLines,
    "log file": logs,
    pin: pins,
    task: tasks.length,
  })
    .filter(([, count]) => count > 0)
    .map(([thing, count]) => plural(count, thing));
  if (counts.length === 0) return "No history is old enough to drop.";
  const whose = workers.length > 0 ? `the history of ${plural(workers.length, "forgotten worker")}` : "old history";
  return `${dryRun ? "Would drop" : "Dropped"} ${whose}: ${counts.join(", ")}.`;
}

function renderKept({ name, what, subject, reason, command }: Kept): string {
  const noun = what === "check_worktree" ? "worktree for checks" : what;
  const thing = what === "worker" ? name : joined(" ", `The ${noun}`, subject, name !== null && `of ${name}`);
  return `  ${thing}: ${reason}\n    \`${command}\``;
}
