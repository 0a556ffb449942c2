// Reads files that have one JSON entry to a line, and that another program is appending to.
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { isObject } from "../../core-client/exact-json.ts";

/** One line, parsed. */
export type Entry = Readonly<Record<string, unknown>>;

const BLOCK_BYTES = 1024 * 1024;
export const MAX_READ_BYTES = 64 * BLOCK_BYTES;

/** The complete lines from `offset` on, a block at a time. `end` is the offset of the first line that follows. */
export function* linesSince(path: string, offset: number): Generator<{ lines: string[]; end: number }> {
  for (let start = offset, limit = BLOCK_BYTES; ; ) {
    const bytes = readRange(path, start, limit) ?? Buffer.alloc(0);
    const whole = bytes.lastIndexOf("\n") + 1;
    if (whole === 0 && bytes.length < limit) return;
    if (whole === 0 && limit < MAX_READ_BYTES) limit *= 4;
    else {
      // A line that is too long to read is passed over.
      start += whole || limit;
      yield { lines: bytes.toString("utf8", 0, whole).split("\n").slice(0, -1), end: start };
    }
  }
}

/** Undefined for anything but a regular file. It follows no link, and doesn't block on a pipe. */
export function readRange(path: string, offset: number, limit: number): Buffer | undefined {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) return undefined;
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(stats.size - offset, limit)));
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, offset));
  } finally {
    closeSync(file);
  }
}

export function parseEntries(bytes: Buffer): Entry[] {
  const lines = bytes.toString().split("\n").slice(0, -1);
  return lines.map(parseEntry).filter((entry) => entry !== undefined);
}

export function parseEntry(line: string): Entry | undefined {
  try {
    const entry: unknown = JSON.parse(line);
    return isObject(entry) ? entry : undefined;
  } catch {
    // A line cut by the offset or by a crash is no entry.
    return undefined;
  }
}
