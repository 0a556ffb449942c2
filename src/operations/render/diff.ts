import { plural, printableLine, shortId } from "../../base/text.ts";
import type { FileChange } from "../../git/comparison.ts";
import type { Omitted } from "../../git/diff.ts";
import type { WorkerDiff } from "../../worker/diff.ts";
import { joined, lines, quote } from "./text.ts";

const OMITTED_NAMED = 20;
/** A model's first page should also have room for some of the patch. */
const FILES_FOR_MODEL = 100;

const WHY_OMITTED: Readonly<Record<Omitted["reason"], string>> = {
  large: "over 1 MiB",
  repository: "a repository of its own",
  unreadable: "unreadable",
  too_many: "too many uncommitted files",
};

export function renderDiff(diff: WorkerDiff): string {
  const body = diff.patch === null ? diff.files.map(fileLine).join("\n") : diff.patch.replace(/\n$/, "");
  return lines(heading(diff), body, cutNote(diff));
}

/** The files and then the patch, marked as someone else's text. */
export function renderDiffForModel(diff: WorkerDiff): string {
  const { files, patch } = diff;
  const more = files.length > FILES_FOR_MODEL && `and ${files.length - FILES_FOR_MODEL} more`;
  const body = lines(...files.slice(0, FILES_FOR_MODEL).map(fileLine), more, patch);
  return lines(heading(diff), body && quote(body, ""), cutNote(diff));
}

function heading(diff: WorkerDiff): string {
  const { name, target, from, files, added, removed, uncommitted, omitted } = diff;
  const against = target === null ? `its base, ${shortId(from)}` : printableLine(target);
  const nothing = omitted.length === 0 ? "no change" : "no change shown";
  const change = files.length === 0 ? nothing : `${plural(files.length, "file")} changed, +${added} -${removed}`;
  return lines(
    `${name} against ${against}: ${joined(", ", change, uncommitted && `${uncommitted} uncommitted`)}.`,
    otherThanSubmitted(diff),
    ...omitted
      .slice(0, OMITTED_NAMED)
      .map(({ path, reason }) => `Not shown (${WHY_OMITTED[reason]}): ${printableLine(path)}`),
    omitted.length > OMITTED_NAMED && `Not shown: ${omitted.length - OMITTED_NAMED} more.`,
  );
}

/** Whoever reads this may be about to approve the task. */
function otherThanSubmitted({ submitted, head, from, uncommitted }: WorkerDiff): string | false {
  if (submitted === null || (submitted === head && uncommitted === 0)) return false;
  const [base, commit] = [from, submitted].map(shortId);
  return `Warning: this is not what would be merged. The worktree has changed since ${commit} was submitted, and \`git diff ${base}...${commit}\` shows that commit's change.`;
}

function fileLine({ path, from, added, removed }: FileChange): string {
  const counts = added === null ? "binary or large" : `+${added} -${removed}`;
  return `  ${counts.padEnd(15)} ${printableLine(joined(" => ", from, path))}`;
}

function cutNote({ truncated }: WorkerDiff): string | false {
  return truncated && "The patch is cut here, at 2 MiB. The list of files is whole.";
}
