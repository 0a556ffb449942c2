// Counts the tokens in transcripts of JSON lines. Each reading goes on from where the last one stopped.
import { lstatSync } from "node:fs";
import type { ConversationReader, ConversationRef } from "../conversation.ts";
import { UNKNOWN_USAGE, type Usage, withOthers } from "../usage.ts";
import { type Entry, linesSince, parseEntry } from "./lines.ts";

/** What has been counted in one file. `memo` is whatever else its format must remember, as JSON. */
export interface Count<Memo> {
  readonly usage: Usage;
  readonly memo: Memo;
}

export interface UsageFormat<Memo> {
  /** Only the lines that match are parsed. */
  readonly marker: RegExp;
  readonly firstMemo: Memo;
  count(soFar: Count<Memo>, entry: Entry): Count<Memo>;
  /** The transcripts of the conversation's subagents, given what is known of each file so far. */
  subagents?(conversation: ConversationRef, memos: ReadonlyMap<string, Memo>): string[];
  /** Corrects the total by what only all the files together show. The conversation's own memo comes first. */
  finish?(total: Usage, memos: readonly Memo[]): Usage;
}

type Counted<Memo> = Count<Memo> & { readonly offset: number };

export function transcriptUsage<Memo>(format: UsageFormat<Memo>): ConversationReader["usage"] {
  return (conversation, earlier) => {
    // A file that has gone keeps its count: agents delete or archive old conversations.
    const files = new Map(Object.entries((earlier?.position ?? {}) as Record<string, Counted<Memo>>));
    const paths = new Set([conversation.transcript]);
    const memos = (): Map<string, Memo> => new Map([...files].map(([path, { memo }]) => [path, memo]));
    let isNew = false;
    const read = (path: string): void => {
      const before = files.get(path);
      const now = countFile(format, path, before);
      if (now) files.set(path, now);
      isNew ||= now !== before;
    };
    read(conversation.transcript);
    // A subagent's transcript can name subagents of its own.
    for (let known = 0; known < paths.size; ) {
      known = paths.size;
      for (const path of format.subagents?.(conversation, memos()) ?? []) {
        if (!paths.has(path)) read(path);
        paths.add(path);
      }
    }
    if (earlier && !isNew) return earlier;
    const own = files.get(conversation.transcript) ?? { usage: UNKNOWN_USAGE, memo: format.firstMemo };
    const others = [...files.values()].filter((count) => count !== own);
    const total = withOthers(
      own.usage,
      others.map(({ usage }) => usage),
    );
    const usage = format.finish?.(total, [own.memo, ...others.map(({ memo }) => memo)]) ?? total;
    return { usage, position: Object.fromEntries(files) };
  };
}

/** Returns `before` itself if the file has no new line. */
function countFile<Memo>(
  format: UsageFormat<Memo>,
  path: string,
  before: Counted<Memo> | undefined,
): Counted<Memo> | undefined {
  const size = lstatSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined || size === before?.offset) return before;
  // A file that has shrunk was written anew.
  let counted = before && before.offset < size ? before : { usage: UNKNOWN_USAGE, memo: format.firstMemo, offset: 0 };
  for (const { lines, end } of linesSince(path, counted.offset)) {
    const entries = lines
      .filter((line) => format.marker.test(line))
      .map(parseEntry)
      .filter((entry) => entry !== undefined);
    counted = { ...entries.reduce<Count<Memo>>(format.count, counted), offset: end };
  }
  return counted;
}
