import { IntercomError } from "./errors.ts";

/**
 * Control characters, lone surrogates, line and paragraph separators, and the bidirectional overrides that can reorder
 * a line. They are listed as ranges because Unicode property escapes would make every command load ICU's tables.
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it finds
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const TO_ESCAPE = new RegExp(`(?![\\n\\t])${UNPRINTABLE.source}`, "gu");

/** A piece of a long text. It never ends between the two halves of a character. */
const PIECE = /.{1,16384}/gsu;

/** Makes text safe to show in a terminal by escaping control characters, as in `\x1b`. Line breaks and tabs stay. */
export function printable(text: string): string {
  return [...printablePieces(text)].join("");
}

/** `printable`, a piece at a time. A replacement holds all its matches in memory, and a text can have millions. */
export function* printablePieces(text: string): Generator<string> {
  for (const [piece] of text.matchAll(PIECE)) yield piece.replace(TO_ESCAPE, escapeCharacter);
}

/** Like `printable`, on one line. */
export function printableLine(text: string): string {
  return printable(text.replace(/\s*[\n\t]\s*/g, " ")).trim();
}

function escapeCharacter(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
}

/** Checks a name or title and returns it trimmed. */
export function cleanLabel(what: string, text: string, limit: number): string {
  const label = text.trim();
  if (label === "") throw new IntercomError("invalid_input", `The ${what} is empty.`, { hint: `Give a ${what}.` });
  if (label.length > 2 * limit || [...label].length > limit) {
    throw new IntercomError("limit_exceeded", `The ${what} is over the limit of ${limit} characters.`, {
      hint: "Shorten it.",
    });
  }
  const control = text.match(UNPRINTABLE)?.[0];
  if (control !== undefined) {
    throw new IntercomError("invalid_input", `The ${what} holds the control character ${escapeCharacter(control)}.`, {
      hint: "Use printable text only.",
    });
  }
  return label;
}

/** Cuts text to at most `limit` characters, marking the cut. */
export function shorten(text: string, limit: number): string {
  const characters = [...text.slice(0, 2 * limit + 2)];
  return characters.length <= limit ? text : `${characters.slice(0, limit - 1).join("")}…`;
}

/** A terminal's screen without its padding: no spaces end a line, and a run of blank lines becomes one. */
export function compactScreen(screen: string): string {
  const rows = screen.split("\n").map((row) => row.trimEnd());
  return rows
    .filter((row, index) => row !== "" || rows[index - 1])
    .join("\n")
    .trimEnd();
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A duration in its largest whole unit: `4s`, `12m`, `3h`, `2d`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** A commit's id, as it is shown. */
export function shortId(commit: string): string {
  return commit.slice(0, 12);
}

/** Whether the text is JSON without comments or trailing commas. */
export function isStrictJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
