import { IntercomError } from "./errors.ts";

/**
 * Decodes UTF-8 or UTF-16 text, with or without a byte order mark, and with any line endings. The result has no byte
 * order mark and ends its lines with `\n`.
 */
export function decodeText(bytes: Uint8Array, what: string): string {
  // UTF-32's byte order mark begins with UTF-16's, so it would be misread as UTF-16 with a NUL after each character.
  if ([0xff, 0xfe, 0, 0].every((byte, index) => bytes[index] === byte)) {
    throw new IntercomError("invalid_input", `${what} is UTF-32 text.`, { hint: "Save it as UTF-8." });
  }
  const encoding = encodingOf(bytes);
  try {
    return withLineFeeds(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch (cause) {
    throw new IntercomError("invalid_input", `${what} is not valid ${encoding.toUpperCase()} text.`, {
      hint: "Save it as UTF-8.",
      cause,
    });
  }
}

/** A lone CR counts as a line ending only in text with no LF. Otherwise it is kept, as in a log's progress bar. */
function withLineFeeds(text: string): string {
  // The look-behind keeps a long run of CRs from being scanned again from each one.
  return text.includes("\n") ? text.replace(/(?<!\r)\r+\n/g, "\n") : text.replaceAll("\r", "\n");
}

function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // Text contains no NUL characters, so a zero in the first two bytes must be half of a UTF-16 code unit.
  if (first && second === 0) return "utf-16le";
  if (first === 0 && second) return "utf-16be";
  return "utf-8";
}
