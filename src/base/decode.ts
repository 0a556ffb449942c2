import { IntercomError } from "./errors.ts";

/**
 * Reads text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.
 * The result has no mark and ends its lines with `\n`.
 */
export function decodeText(bytes: Uint8Array, what: string): string {
  // Its mark begins with UTF-16's, so it would be read with a NUL after each character.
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

/** A lone CR ends a line only where no LF does. Elsewhere it is content, as in a log's progress bar. */
function withLineFeeds(text: string): string {
  // The look-behind keeps a long run of CRs from being scanned again from each one.
  return text.includes("\n") ? text.replace(/(?<!\r)\r+\n/g, "\n") : text.replaceAll("\r", "\n");
}

function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // Text holds no NUL, so one beside the first character is the other half of a UTF-16 unit.
  if (first && second === 0) return "utf-16le";
  if (first === 0 && second) return "utf-16be";
  return "utf-8";
}
