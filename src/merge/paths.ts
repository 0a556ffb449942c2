import { printable } from "../base/text.ts";

const SHOWN = 10;
const MAILED = 200;

/** Where one side has a file and the other a folder, git moves the file aside, and adds that side's label to its name. */
const SIDE_LABEL = /~(HEAD|[0-9a-f]{40}|[0-9a-f]{64})$/;

export function isSetAside(conflicted: string): boolean {
  return SIDE_LABEL.test(conflicted);
}

export function withoutSideLabel(conflicted: string): string {
  return conflicted.replace(SIDE_LABEL, "");
}

/** Paths for a sentence. */
export function listPaths(paths: readonly string[]): string {
  return firstOf(paths, SHOWN).join(", ");
}

/** Paths for mail, one to a line. */
export function pathLines(paths: readonly string[]): string {
  return firstOf(paths, MAILED)
    .map((path) => `  ${path}`)
    .join("\n");
}

function firstOf(paths: readonly string[], limit: number): string[] {
  const shown = paths.slice(0, limit).map((path) => printable(path).replaceAll("\n", "\\n"));
  return paths.length > limit ? [...shown, `and ${paths.length - limit} more`] : shown;
}
