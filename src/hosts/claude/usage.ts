import { dirname, join } from "node:path";
import { countOf, field } from "../../base/loose.ts";
import { filesBelow } from "../common/folders.ts";
import type { Entry } from "../common/lines.ts";
import { type Count, transcriptUsage } from "../common/transcript-usage.ts";
import { addCall, addTurn, type ModelCall, TOTALS } from "../usage.ts";

/** The lines of one reply lie close together, with at most a few other replies among them. */
const REPLIES_REMEMBERED = 8;

interface Reply extends ModelCall {
  readonly id: string;
  /** Its last line was written before the stream had ended, so its output is too low. That is never corrected. */
  readonly isStale: boolean;
}

interface Memo {
  /** The latest replies, as they were counted. Each block of a reply is a line, and repeats the reply's usage. */
  readonly replies: readonly Reply[];
  readonly staleReplies: number;
  /** Claude Code writes the whole conversation's cost, subagents included, only when it exits. */
  readonly cost: { readonly usd: number; readonly isOutdated: boolean } | null;
}

export const claudeUsage = transcriptUsage<Memo>({
  marker: /"usage"|"cost-state"|"compact_boundary"/,
  firstMemo: { replies: [], staleReplies: 0, cost: null },
  count(soFar, entry) {
    const { usage, memo } = soFar;
    if (entry.subtype === "compact_boundary") return { usage: { ...usage, contextTokens: null }, memo };
    if (entry.type === "cost-state") {
      // For a model whose prices it doesn't know, its figure is a guess.
      const usd = entry.hasUnknownModelCost ? 0 : countOf(entry, "totalCostUSD");
      return { usage, memo: { ...memo, cost: usd > 0 ? { usd, isOutdated: false } : null } };
    }
    // A fork begins with copies of lines that are counted elsewhere.
    return entry.type === "assistant" && !entry.forkedFrom ? countReply(soFar, entry) : soFar;
  },
  subagents: ({ id, transcript }) =>
    filesBelow(join(dirname(transcript), id, "subagents"), 2, (name) => name.endsWith(".jsonl")),
  finish(total, memos) {
    const cost = memos[0]?.cost;
    const isShort = { outputTokens: memos.some(({ staleReplies }) => staleReplies > 0), costUsd: cost?.isOutdated };
    return { ...total, costUsd: cost?.usd ?? null, atLeast: TOTALS.filter((name) => field(isShort, name)) };
  },
});

function countReply({ usage, memo }: Count<Memo>, { message, isSidechain }: Entry): Count<Memo> {
  const reply = replyOf(message);
  if (reply.input === 0) return { usage, memo };
  const earlier = memo.replies.find(({ id }) => id === reply.id);
  const without = earlier
    ? addCall(usage, { input: -earlier.input, cached: -earlier.cached, output: -earlier.output })
    : usage;
  return {
    usage: (isSidechain ? addCall : addTurn)(without, reply),
    memo: {
      replies: [...memo.replies.filter((each) => each !== earlier), reply].slice(-REPLIES_REMEMBERED),
      staleReplies: memo.staleReplies + Number(reply.isStale) - Number(earlier?.isStale ?? false),
      cost: memo.cost && { ...memo.cost, isOutdated: true },
    },
  };
}

function replyOf(message: unknown): Reply {
  const usage = field(message, "usage");
  const cached = countOf(usage, "cache_read_input_tokens");
  return {
    id: String(field(message, "id")),
    input: countOf(usage, "input_tokens") + cached + countOf(usage, "cache_creation_input_tokens"),
    cached,
    output: countOf(usage, "output_tokens"),
    isStale: !field(message, "stop_reason"),
  };
}
