import { plural } from "../../base/text.ts";
import type { Cleaned } from "../../clean/clean.ts";
import type { Removed } from "../../clean/finished.ts";
import type { DroppedHistory } from "../../clean/history.ts";
import type { Kept } from "../../clean/kept.ts";
import { discardedLine } from "./forget.ts";
import { joined, lines } from "./text.ts";

export function renderCleaned({ dryRun, removed, kept, history }: Cleaned): string {
  return lines(
    ...removed.map((each) => renderRemoved(each, dryRun)),
    removed.length === 0 && "No worker to forget, and nothing to remove.",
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

function renderHistory({ workers, messages, logLines, logs, pins }: DroppedHistory, dryRun: boolean): string {
  if (workers.length === 0) return "No history is old enough to drop.";
  const counts = [
    plural(messages, "message"),
    plural(logLines, "log line"),
    plural(logs, "log file"),
    plural(pins, "pin"),
  ];
  const whose = plural(workers.length, "forgotten worker");
  return `${dryRun ? "Would drop" : "Dropped"} the history of ${whose}: ${counts.join(", ")}.`;
}

function renderKept({ name, what, subject, reason, command }: Kept): string {
  const thing = what === "worker" ? name : joined(" ", `The ${what}`, subject, name !== null && `of ${name}`);
  return `  ${thing}: ${reason}\n    \`${command}\``;
}
