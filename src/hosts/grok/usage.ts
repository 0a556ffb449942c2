import { dirname, join } from "node:path";
import { countOf, field, textAt } from "../../base/loose.ts";
import { readObject } from "../common/contents.ts";
import { transcriptUsage } from "../common/transcript-usage.ts";
import type { ConversationReader } from "../conversation.ts";
import { addCall, type Usage } from "../usage.ts";
import { foldersBeside, TRANSCRIPT } from "./home.ts";

const TICKS_PER_DOLLAR = 1e10;

interface Memo {
  /** How much the context held before the turn's last call. */
  readonly fill: number;
  /** The subagents that this turn has started, and that are still at work. */
  readonly working: readonly string[];
  /** Those that outlasted their turn. The usage of any other is part of its turn's. */
  readonly apart: readonly string[];
}

const countTurns = transcriptUsage<Memo>({
  marker: /"turn_completed"|"totalTokens"|"subagent_(spawned|finished)"/,
  firstMemo: { fill: 0, working: [], apart: [] },
  count({ usage, memo }, { params }) {
    const update = field(params, "update");
    const child = textAt(update, "child_session_id");
    switch (field(update, "sessionUpdate")) {
      case "subagent_spawned":
        return { usage, memo: { ...memo, working: [...memo.working, child] } };
      case "subagent_finished":
        return { usage, memo: { ...memo, working: memo.working.filter((id) => id !== child) } };
      case "turn_completed": {
        const apart = [...memo.apart, ...memo.working];
        return { usage: withTurn(usage, field(update, "usage"), memo.fill), memo: { ...memo, working: [], apart } };
      }
      default:
        return { usage, memo: { ...memo, fill: countOf(field(params, "_meta"), "totalTokens") || memo.fill } };
    }
  },
  subagents: (_conversation, memos) =>
    [...memos].flatMap(([path, { apart }]) =>
      apart.flatMap((id) => foldersBeside(dirname(path), id)).map((folder) => join(folder, TRANSCRIPT)),
    ),
});

function withTurn(usage: Usage, turn: unknown, fill: number): Usage {
  const [input, output] = [countOf(turn, "inputTokens"), countOf(turn, "outputTokens")];
  const [cached, costUsd] = [countOf(turn, "cachedReadTokens"), countOf(turn, "costUsdTicks") / TICKS_PER_DOLLAR];
  // Grok adds up a turn's calls. Only for a turn of one call is that also the context's fill.
  const contextTokens = (countOf(turn, "modelCalls") === 1 ? input + output : fill) || usage.contextTokens;
  return { ...addCall(usage, { input, cached, output, costUsd }), contextTokens };
}

export const grokUsage: ConversationReader["usage"] = (conversation, earlier) => {
  const tally = countTurns(conversation, earlier);
  const signals = readObject(join(dirname(conversation.transcript), "signals.json"));
  const contextWindow = countOf(signals, "contextWindowTokens") || (earlier?.usage.contextWindow ?? null);
  return contextWindow === tally.usage.contextWindow ? tally : { ...tally, usage: { ...tally.usage, contextWindow } };
};
