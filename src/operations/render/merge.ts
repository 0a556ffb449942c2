import { plural, printableLine, shorten, shortId } from "../../base/text.ts";
import type { MergedWorker } from "../../merge/merge-workers.ts";
import { listPaths } from "../../merge/paths.ts";
import { renderClosed } from "./close.ts";
import { renderForgotten } from "./forget.ts";
import { lines } from "./text.ts";

export function renderMerged(merged: MergedWorker): string {
  const { name, target, commit, files, committed, runsCode, warnings, closed, forgotten } = merged;
  const as = `into ${target} as ${shortId(commit)}`;
  return lines(
    merged.alreadyMerged
      ? `${name} was already merged ${as}, and has no new commit.`
      : `Merged ${name} ${as}, changing ${plural(files.length, "file")}. ${describeCheck(merged)}`,
    committed.length && `Committed ${plural(committed.length, "file")} for it: ${listPaths(committed)}.`,
    runsCode.length && `Warning: It changed files that make tools run code: ${listPaths(runsCode)}.`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    closed && renderClosed(closed),
    forgotten && renderForgotten(forgotten),
  );
}

function describeCheck({ check }: MergedWorker): string {
  if (check === null) return "Not checked: no check is configured.";
  return `The check ${check.reused ? "had passed on the same files" : "passed"}: ${shorten(printableLine(check.line), 80)}`;
}
