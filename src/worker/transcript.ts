import { closeSync, constants, fstatSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { accessDenied, isDenial, messageOf, systemCodeOf } from "../base/errors.ts";
import { isObject } from "../core-client/exact-json.ts";
import type { Entry, Host, RunState } from "./hosts/host.ts";

/** Codex puts its whole system prompt in the first line. */
const HEAD_BYTES = 256 * 1024;
const TAIL_BYTES = 64 * 1024;
const MAX_READ_BYTES = 64 * 1024 * 1024;

export type TranscriptCheck =
  { readonly kind: "ours" } | { readonly kind: "absent" } | { readonly kind: "other"; readonly why: string };

/** Whether the path is a regular file, reached through no link, whose header names the conversation. */
export function checkTranscript(host: Host, path: string, conversation: string): TranscriptCheck {
  const other = (why: string): TranscriptCheck => ({ kind: "other", why });
  if (!isAbsolute(path)) return other("is not an absolute path");
  try {
    const head = readRange(path, 0, HEAD_BYTES);
    if (head === undefined) return other("is not a regular file");
    if (realpathSync.native(path) !== path) return other("is reached through a symbolic link");
    if (head.length === 0) return { kind: "absent" };
    if (parseEntries(head.subarray(0, head.indexOf("\n") + 1)).length === 0) return other("has no header");
    return host.conversationOf(parseEntries(head)) === conversation
      ? { kind: "ours" }
      : other("belongs to another conversation");
  } catch (error) {
    if (isDenial(error)) throw accessDenied(path, error);
    if (systemCodeOf(error) === "ENOENT") return { kind: "absent" };
    return other(systemCodeOf(error) === "ELOOP" ? "is a symbolic link" : `can't be read (${messageOf(error)})`);
  }
}

/** The complete entries written since the file had `offset` bytes. The cost doesn't depend on what came before. */
export function entriesSince(path: string, offset: number): Entry[] {
  try {
    return parseEntries(readRange(path, offset, MAX_READ_BYTES) ?? Buffer.alloc(0));
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw isDenial(error) ? accessDenied(path, error) : error;
  }
}

/** The last entries of a transcript, reaching back until they are `enough`, or to its start. */
export function lastEntries(path: string, enough: (entries: readonly Entry[]) => boolean): Entry[] {
  const size = transcriptSize(path);
  for (let bytes = TAIL_BYTES; ; bytes *= 4) {
    const entries = entriesSince(path, Math.max(0, size - bytes));
    if (bytes >= Math.min(size, MAX_READ_BYTES) || enough(entries)) return entries;
  }
}

/** The state of an agent's run, where its transcript tells. */
export function runStateOf({ reading }: Host, path: string | null): RunState | undefined {
  return reading && path
    ? reading.runOf(lastEntries(path, (entries) => reading.runOf(entries) !== undefined))
    : undefined;
}

export function transcriptSize(path: string | null): number {
  return (path && statSync(path, { throwIfNoEntry: false })?.size) || 0;
}

/** The path with links in its folders resolved, as for a home folder that is one. The file need not exist yet. */
export function canonicalPath(path: string): string {
  const folder = dirname(path);
  if (folder === path) return path;
  try {
    return join(realpathSync.native(folder), basename(path));
  } catch {
    return join(canonicalPath(folder), basename(path));
  }
}

/** Undefined for anything but a regular file. It follows no link, and doesn't block on a pipe. */
function readRange(path: string, offset: number, limit: number): Buffer | undefined {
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

function parseEntries(bytes: Buffer): Entry[] {
  const lines = bytes.toString().split("\n").slice(0, -1);
  return lines.flatMap((line) => {
    try {
      const entry: unknown = JSON.parse(line);
      return isObject(entry) ? [entry] : [];
    } catch {
      // A line cut by the offset or by a crash is no entry.
      return [];
    }
  });
}
