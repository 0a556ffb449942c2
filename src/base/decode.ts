import { IntercomError } from "./errors.ts";

/**
 * Reads text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.
 * The result has no mark and ends its lines with `\n`.
 */
export function decodeText(bytes: Uint8Array, what: string): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r+\n/g, "\n");
  } catch (cause) {
    throw new IntercomError("invalid_input", `${what} is not valid ${encoding.toUpperCase()} text.`, {
      hint: "Save it as UTF-8.",
      cause,
    });
  }
}

function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  // Text holds no NUL, so one beside the first character is the other half of a UTF-16 unit.
  if (first && second === 0) return "utf-16le";
  if (first === 0 && second) return "utf-16be";
  return "utf-8";
}
