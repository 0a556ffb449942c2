import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable, printableLine, shorten } from "../../base/text.ts";

/** Only the terminal's own palette, so that every theme stays readable. */
export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "blue" | "magenta" | "cyan";

/**
 * A piece of styled text that is safe to draw. Make spans only with this file's functions, which escape control
 * characters.
 */
export interface Span {
  readonly text: string;
  readonly width: number;
  readonly styles: readonly Style[];
}

export type Line = readonly Span[];

/** No terminal is wider than this, so the rest of a line is never measured. */
const LINE_CHARACTERS = 600;

export function span(text: string, ...styles: Style[]): Span {
  const safe = oneLine(text);
  return { text: safe, width: measure(safe), styles };
}

/** Like `span`, for text in which every space counts. It must hold no line break. */
export function exact(text: string, ...styles: Style[]): Span {
  const safe = printable(text).replaceAll("\t", "  ");
  return { text: safe, width: measure(safe), styles };
}

export function gap(width: number, ...styles: Style[]): Span {
  return repeated(" ", width, ...styles);
}

function repeated(character: " " | "─", width: number, ...styles: Style[]): Span {
  return { text: character.repeat(Math.max(0, width)), width: Math.max(0, width), styles };
}

export function widthOf(line: Line): number {
  return line.reduce((sum, { width }) => sum + width, 0);
}

/** Joins the non-empty parts, with a gap of `width` between them. */
export function spaced(width: number, ...parts: (Line | Span | false | null | undefined)[]): Line {
  const shown = parts.map((part) => (part ? [part].flat() : [])).filter((part) => widthOf(part) > 0);
  return shown.flatMap((part, index) => (index === 0 ? part : [gap(width), ...part]));
}

/** Cuts a line to at most `width` cells, marking the cut. */
export function clip(line: Line, width: number): Line {
  if (widthOf(line) <= width) return line;
  const kept: Span[] = [];
  let room = width;
  for (const part of line) {
    if (part.width >= room) {
      const text = truncate(`${Math.max(0, room)} ${part.text}`);
      return [...kept, { text, width: measure(text), styles: part.styles }];
    }
    kept.push(part);
    room -= part.width;
  }
  return kept;
}

/** Clips or pads a line to exactly `width` cells. */
export function cell(line: Line, width: number, align: "left" | "right" = "left"): Line {
  const clipped = clip(line, width);
  const padding = gap(width - widthOf(clipped));
  return align === "left" ? [...clipped, padding] : [padding, ...clipped];
}

/** Puts `left` and `right` at the two ends of a line. If they don't both fit, `left` is clipped first. */
export function spread(left: Line, right: Line, width: number): Line {
  const end = clip(right, width);
  const room = width - widthOf(end);
  return [...cell(clip(left, room - 2), room), ...end];
}

/** Wraps text at its words, keeping its own line breaks, into at most `limit` lines. */
export function paragraph(text: string, width: number, limit: number, ...styles: Style[]): Line[] {
  const lines = wrap(`${Math.max(2, width)} ${shorten(text, (width + 1) * limit).trimEnd()}`);
  const cut = lines.length > limit;
  return lines.slice(0, limit).map((line, index) => {
    const shown = cut && index === limit - 1 ? `${line} …` : line;
    return clip([{ text: shown, width: measure(shown), styles }], width);
  });
}

/** One line of text, broken wherever it must be, with nothing left out. */
export function verbatim(text: string, width: number, ...styles: Style[]): Line[] {
  const whole = exact(text, ...styles);
  if (whole.width <= width) return [[whole]];
  const pieces = wrapAnsi(whole.text, Math.max(2, width), { hard: true, trim: false, wordWrap: false }).split("\n");
  return pieces.map((piece) => [{ text: piece, width: measure(piece), styles }]);
}

/** A horizontal line that begins with a title. */
export function rule(title: Line, width: number): Line {
  const start = clip(spaced(1, repeated("─", 1, "dim"), title), width);
  return clip(
    [...start, gap(Math.min(1, width - widthOf(start))), repeated("─", width - widthOf(start) - 1, "dim")],
    width,
  );
}

const oneLine = memoize((text) => printableLine(shorten(text, LINE_CHARACTERS)));
// string-width loads megabytes of Unicode tables when it first sees non-ASCII text, so the monitor's own symbols are
// measured without it.
// They stand in a string, which the bundler escapes: a bundle that is all ASCII is read faster by every command.
const OWN_SYMBOLS = "▲✕✓●◌○·❯─│…←→↑↓–";
const ONE_COLUMN_EACH = new RegExp(`^[ -~${OWN_SYMBOLS}]*$`);
const measure = memoize((text) => (ONE_COLUMN_EACH.test(text) ? text.length : stringWidth(text)));
const truncate = memoize(withWidth(cutTo));
const wrap = memoize(
  withWidth((text, width) =>
    wrapAnsi(printable(text.replaceAll("\r\n", "\n")).replaceAll("\t", "  "), width, { hard: true, trim: false })
      .split("\n")
      .map((line) => line.replace(/^ (?! )/, "").trimEnd()),
  ),
);

function cutTo(text: string, width: number): string {
  // The spaces put the text over the width even if it fits exactly, so that the cut is always marked.
  const cut = cliTruncate(`${text}  `, width);
  // cli-truncate can keep a joined emoji that straddles the edge.
  return measure(cut) > width ? cutTo(text, width - 1) : cut;
}

/** Adapts `work` to take a single string, "<width> <text>", which can serve as a cache key. */
function withWidth<T>(work: (text: string, width: number) => T): (key: string) => T {
  return (key) => work(key.slice(key.indexOf(" ") + 1), Number.parseInt(key, 10));
}

/** Caches results, because splitting text into graphemes is slow and most text is the same from frame to frame. */
function memoize<T>(work: (text: string) => T): (text: string) => T {
  const BUDGET_CHARACTERS = 200_000;
  const known = new Map<string, T>();
  let cachedCharacters = 0;
  return (text) => {
    const found = known.get(text);
    if (found !== undefined) return found;
    if (cachedCharacters > BUDGET_CHARACTERS) {
      known.clear();
      cachedCharacters = 0;
    }
    const result = work(text);
    known.set(text, result);
    cachedCharacters += text.length + 32;
    return result;
  };
}
