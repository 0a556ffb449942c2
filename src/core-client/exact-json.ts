// JSON that survives a round trip. `JSON.parse` rounds integers above 2^53 and turns `1.0` into `1`, and core tells
// both apart. Such a number is carried as its own text behind a lone surrogate, which no string from core can hold.
// That keeps the native parser and printer, which are several times faster than any written in JavaScript.
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";

const MARK = "\udead";
const OPENING = '"\\udead';
const MARKED = /"\\udead([-+.\deE]+)"/g;
/** Matches a number only where a value can end. Marking anything else could make invalid JSON valid. */
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?(?=\s*(?:[,\]}]|$))/y;
/** Punctuation, words and strings without escapes, in stretches short enough for the matcher's stack. */
const NO_NUMBERS = /(?:[^"\d-]+|"[^"\\]*"){1,1000}/y;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Read the result's numbers with `numberOf` and its strings with `isText`, and print it with `stringifyExact`. */
export function parseExact(text: string): unknown {
  if (text.includes(OPENING)) throw new SyntaxError("A string holds a lone surrogate.");
  return JSON.parse(markFragileNumbers(text));
}

export function stringifyExact(value: unknown): string {
  return JSON.stringify(value).replace(MARKED, "$1");
}

export function numberOf(value: unknown): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" && value.startsWith(MARK) ? Number(value.slice(1)) : undefined;
}

export function isText(value: unknown): value is string {
  return typeof value === "string" && value[0] !== MARK;
}

export function isObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Parsing takes any depth, but printing and walking recurse: check a document before either. */
export function assertDocumentDepth(value: unknown): void {
  if (fitsIn(value, LIMITS.documentDepth)) return;
  throw new IntercomError("limit_exceeded", `The layout is over the limit of ${LIMITS.documentDepth} levels.`, {
    hint: "Close some of the most deeply nested panes.",
  });
}

function fitsIn(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (levels === 0) return false;
  for (const inner of Array.isArray(value) ? value : Object.values(value)) {
    if (typeof inner === "object" && !fitsIn(inner, levels - 1)) return false;
  }
  return true;
}

function markFragileNumbers(text: string): string {
  let marked = "";
  let copied = 0;
  for (let at = nextNumber(text, 0); at < text.length; at = nextNumber(text, NUMBER.lastIndex)) {
    NUMBER.lastIndex = at;
    const number = NUMBER.exec(text)?.[0];
    if (number === undefined) throw new SyntaxError(`Bad number at position ${at}.`);
    if (String(Number(number)) !== number) {
      marked += `${text.slice(copied, at)}${OPENING}${number}"`;
      copied = at + number.length;
    }
  }
  return marked + text.slice(copied);
}

/** Where the next number outside a string starts, or past the end. */
function nextNumber(text: string, from: number): number {
  for (let at = from; at < text.length; ) {
    NO_NUMBERS.lastIndex = at;
    if (NO_NUMBERS.test(text)) at = NO_NUMBERS.lastIndex;
    else if (text.charCodeAt(at) === QUOTE) at = closingQuote(text, at) + 1;
    else return at;
  }
  return text.length;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
