import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { basename } from "node:path";
import { isObject } from "../../core-client/exact-json.ts";
import { firstEntry } from "./transcript.ts";

const CHUNK_BYTES = 1024 * 1024;

/** The JSON object in a small file, or undefined where there is none to read. */
export function readObject(path: string): Record<string, unknown> | undefined {
  try {
    const [start] = chunksOf(path);
    const value: unknown = JSON.parse(start?.toString() ?? "");
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A transcript's header says whose it is. Its name decides only if it has no header. */
export function isOwnTranscript(
  path: string,
  id: string,
  isNamed: (name: string) => boolean,
  idOf: (header: Record<string, unknown>) => unknown,
): boolean {
  const header = firstEntry(path);
  const named = header && idOf(header);
  return named === undefined ? isNamed(basename(path)) : named === id;
}

export function mentions(path: string, text: string): boolean {
  let overlap: Buffer = Buffer.alloc(0);
  for (const chunk of chunksOf(path)) {
    const joined = Buffer.concat([overlap, chunk]);
    if (joined.includes(text)) return true;
    overlap = joined.subarray(-text.length);
  }
  return false;
}

/** Anything but a regular file has no chunks. */
function* chunksOf(path: string): Generator<Buffer> {
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    for (let left = stats.isFile() ? stats.size : 0; left > 0; left -= CHUNK_BYTES) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      yield chunk.subarray(0, readSync(file, chunk));
    }
  } finally {
    closeSync(file);
  }
}
