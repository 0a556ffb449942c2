import { IntercomError } from "./errors.ts";

/** The look-behind keeps a long run of CRs from being scanned again from each one. */
const LINE_FEED = /(?<!\r)\r*\n/g;

/**
 * Reads text as people save it: UTF-16 if a byte order mark says so, and otherwise UTF-8. The result has no mark.
 * If all of its lines end alike, they end with `\n`. Mixed line ends, as in a patch, are content and stay.
 */
export function decodeText(bytes: Uint8Array, what: string): string {
  const text = decode(bytes, what);
  if (text.includes("\0")) {
    const message = `${what} holds a NUL character, so it is probably binary data, UTF-32, or UTF-16 without a byte order mark.`;
    throw new IntercomError("invalid_input", message, { hint: "Save it as UTF-8 text." });
  }
  const ends = new Set(text.match(LINE_FEED));
  // A lone CR ends a line only where no LF does. Elsewhere it is content, as in a log's progress bar.
  if (ends.size === 0) return text.replaceAll("\r", "\n");
  return ends.size === 1 ? text.replace(LINE_FEED, "\n") : text;
}

/** For a file in which no line end is content. */
export function withLineFeeds(text: string): string {
  return text.replace(LINE_FEED, "\n").replaceAll("\r", "\n");
}

function decode(bytes: Uint8Array, what: string): string {
  const [first, second] = bytes;
  const encoding =
    first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new IntercomError("invalid_input", `${what} is not valid ${encoding.toUpperCase()} text.`, {
      hint: "Save it as UTF-8.",
      cause,
    });
  }
}
