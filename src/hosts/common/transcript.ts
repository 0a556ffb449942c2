// Conversations that are kept as one file each, with one JSON entry to a line.
import { realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { accessDenied, isDenial, messageOf, systemCodeOf } from "../../base/errors.ts";
import type {
  ConversationIdentity,
  ConversationReader,
  ConversationRef,
  HandoffProgress,
  RunState,
  TurnEnd,
} from "../conversation.ts";
import { type Entry, MAX_READ_BYTES, parseEntries, readRange } from "./lines.ts";

/** How much is read from either end at first. One entry can be far longer, so more is read as it is needed. */
const FIRST_READ_BYTES = 64 * 1024;

/** What one agent's entries mean. */
export interface TranscriptFormat extends Pick<ConversationReader, "newId" | "unproven" | "usage"> {
  /** The conversation that a transcript belongs to, from its first entries. */
  conversationOf(head: readonly Entry[]): string | undefined;
  /** `entries` are those written since the handoff was saved. The call's result holds `receipt`. */
  progressOf(entries: readonly Entry[], receipt: string): HandoffProgress;
  /** The run's state after these entries, if any of them shows it. An adapter inside the agent needs none. */
  readonly runOf?: (entries: readonly Entry[]) => RunState | undefined;
  /** How the last turn ended, given entries in which it has. An adapter inside the agent needs none. */
  readonly endOf?: (entries: readonly Entry[]) => TurnEnd;
  /** What a hook, a prompt or a tool gave the model in this entry. An adapter inside the agent needs none. */
  readonly inputOf?: (entry: Entry, index: number, entries: readonly Entry[]) => string;
  /** When an entry was written. By default that is the date in its `timestamp`. */
  readonly timeOf?: (entry: Entry) => number;
}

export function transcriptReader(format: TranscriptFormat): ConversationReader {
  const { newId, unproven, usage, runOf, endOf, inputOf, timeOf = dateOf } = format;
  const lastRun = (path: string): Entry[] => lastEntries(path, (entries) => runOf?.(entries) !== undefined);
  return {
    newId,
    unproven,
    usage,
    verify: (conversation) => verify(format, conversation),
    mark: ({ transcript }) => sizeOf(transcript),
    handoffSince: ({ transcript }, cursor, receipt) => format.progressOf(entriesSince(transcript, cursor), receipt),
    runState: ({ transcript }) => runOf?.(lastRun(transcript)),
    turnEnd({ transcript }) {
      const entries = runOf ? lastRun(transcript) : [];
      return (runOf?.(entries) ?? "running") === "running" ? undefined : endOf?.(entries);
    },
    inputsSince({ transcript }, sinceMs) {
      if (inputOf === undefined) return [];
      const recent = lastEntries(transcript, (entries) => entries.some((entry) => timeOf(entry) < sinceMs));
      return recent.map((entry, index) => ({ text: inputOf(entry, index, recent), atMs: timeOf(entry) }));
    },
  };
}

/** Whether the path is a regular file, reached through no link, whose header names the conversation. */
function verify(format: TranscriptFormat, { id, transcript: path }: ConversationRef): ConversationIdentity {
  const other = (why: string): ConversationIdentity => ({ kind: "other", why });
  if (!isAbsolute(path)) return other("is not an absolute path");
  try {
    const head = readHead(path, (bytes) => format.conversationOf(parseEntries(bytes)) !== undefined);
    if (head === undefined) return other("is not a regular file");
    if (realpathSync.native(path) !== path) return other("is reached through a symbolic link");
    if (head.length === 0) return { kind: "absent" };
    if (parseEntries(head.subarray(0, head.indexOf("\n") + 1)).length === 0) return other("has no header");
    return format.conversationOf(parseEntries(head)) === id
      ? { kind: "ours" }
      : other("belongs to another conversation");
  } catch (error) {
    if (isDenial(error)) throw accessDenied(path, error);
    if (systemCodeOf(error) === "ENOENT") return { kind: "absent" };
    return other(systemCodeOf(error) === "ELOOP" ? "is a symbolic link" : `can't be read (${messageOf(error)})`);
  }
}

/** Undefined if the first line is no entry, or can't be read. */
export function firstEntry(path: string): Entry | undefined {
  try {
    const head = readHead(realpathSync.native(path), (bytes) => bytes.includes("\n"));
    return parseEntries(Buffer.from(`${head?.toString().split("\n", 1)}\n`))[0];
  } catch {
    return undefined;
  }
}

/** The start of a file, reaching on until it is `enough`, or to its end. */
function readHead(path: string, enough: (bytes: Buffer) => boolean): Buffer | undefined {
  for (let limit = FIRST_READ_BYTES; ; limit *= 4) {
    const head = readRange(path, 0, limit);
    if (head === undefined || head.length < limit || limit >= MAX_READ_BYTES || enough(head)) return head;
  }
}

/** The complete entries written since the file had `offset` bytes. The cost doesn't depend on what came before. */
function entriesSince(path: string, offset: number): Entry[] {
  try {
    return parseEntries(readRange(path, offset, MAX_READ_BYTES) ?? Buffer.alloc(0));
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw isDenial(error) ? accessDenied(path, error) : error;
  }
}

/** The last entries of a transcript, reaching back until they are `enough`, or to its start. */
export function lastEntries(path: string, enough: (entries: readonly Entry[]) => boolean): Entry[] {
  const size = sizeOf(path);
  for (let bytes = FIRST_READ_BYTES; ; bytes *= 4) {
    const entries = entriesSince(path, Math.max(0, size - bytes));
    if (bytes >= Math.min(size, MAX_READ_BYTES) || enough(entries)) return entries;
  }
}

function dateOf({ timestamp }: Entry): number {
  return Date.parse(String(timestamp));
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
