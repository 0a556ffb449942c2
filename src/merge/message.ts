// The message of the commit that merges a worker's work.
import { printableLine } from "../base/text.ts";
import type { HistoryEntry } from "../git/merge-history.ts";
import type { WorkRequest } from "./request.ts";

const LISTED_COMMITS = 50;

/** Each value is put on one line, so that no text can add a trailer. */
export function mergeMessage(request: WorkRequest, commits: readonly HistoryEntry[], check: string | null): string {
  const { worker, target, head, style, trailers } = request;
  const isSquash = style === "squash";
  const subjects = commits.filter(({ parents }) => parents.length < 2).map(({ subject }) => printableLine(subject));
  const only = isSquash && subjects.length === 1 ? subjects[0] : undefined;
  const subject = printableLine(request.subject ?? "") || only || `Merge ${worker.name} into ${target}`;
  const listed = isSquash && subject !== only ? subjects.slice(0, LISTED_COMMITS).reverse() : [];
  const named = Object.entries({
    Worker: worker.name,
    Task: trailers?.task,
    Reviewer: trailers?.reviewer,
    Check: check,
    Squashed: isSquash && head,
  });
  const paragraphs = [
    subject,
    listed.map((each) => `* ${each}`).join("\n"),
    named.flatMap(([key, value]) => (value ? `Intercom-${key}: ${printableLine(value)}` : [])).join("\n"),
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n`;
}
