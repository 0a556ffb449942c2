import { entriesOf } from "../common/folders.ts";

/** An `@` that begins a word, with the marks that Grok allows before a path. */
const MENTION = /(?<!\w)@(?=[!"'`]*(\S*))/g;

/**
 * Grok attaches the file that `@path` names in a prompt, and asks nobody's permission. So a backslash goes after each
 * `@` that could name one. Any other, as in `@types/node`, stays as it is.
 */
export function withoutMentions(text: string, cwd: string): string {
  const starts = ["/", "~", ".", ...entriesOf(cwd).map(({ name }) => name.toLowerCase().split(/\s/)[0] || name)];
  return text.replace(MENTION, (mark, path: string) =>
    starts.some((start) => path.toLowerCase().startsWith(start)) ? `${mark}\\` : mark,
  );
}
