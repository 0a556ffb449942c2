import { join } from "node:path";
import { countOf, field, listOf } from "../../base/loose.ts";
import { filesBelow } from "../common/folders.ts";
import { transcriptUsage } from "../common/transcript-usage.ts";
import { addTurn } from "../usage.ts";

interface Memo {
  /** The file's own thread. A fork or a subagent begins with copies of another's lines. */
  readonly thread: string | null;
  /** The threads of the subagents that it has started. Each has a transcript of its own. */
  readonly spawned: readonly string[];
}

export const codexUsage = transcriptUsage<Memo>({
  marker: /"session_meta"|"token_usage_record"|"model_context_window"|"compacted"|"receiver_thread_ids"/,
  firstMemo: { thread: null, spawned: [] },
  count({ usage, memo }, { type, payload }) {
    if (type === "session_meta")
      return { usage, memo: { ...memo, thread: memo.thread ?? String(field(payload, "id")) } };
    if (type === "compacted") return { usage: { ...usage, contextTokens: null }, memo };
    const contextWindow = countOf(field(payload, "info"), "model_context_window");
    if (contextWindow > 0) return { usage: { ...usage, contextWindow }, memo };
    if (field(payload, "thread_id") !== memo.thread) return { usage, memo };
    if (type === "token_usage_record") {
      const tokens = (name: string): number => countOf(field(payload, "usage"), `${name}_tokens`);
      const call = { input: tokens("input"), cached: tokens("cached_input"), output: tokens("output") };
      return { usage: addTurn(usage, call), memo };
    }
    const item = field(payload, "item");
    const started = field(item, "tool") === "spawn_agent" ? listOf(field(item, "receiver_thread_ids")).map(String) : [];
    return { usage, memo: { ...memo, spawned: [...new Set([...memo.spawned, ...started])] } };
  },
  subagents({ transcript }, memos) {
    const known = [...memos.values()];
    const missing = known.flatMap(({ spawned }) => spawned).filter((id) => !known.some(({ thread }) => thread === id));
    const isMissing = (name: string): boolean => missing.some((id) => name.endsWith(`-${id}.jsonl`));
    // Transcripts lie in a folder for each year, month and day.
    const found = missing.length > 0 ? filesBelow(join(transcript, "../../../.."), 3, isMissing) : [];
    return [...memos.keys(), ...found];
  },
});
