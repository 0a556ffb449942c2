import { countOf, field } from "../../base/loose.ts";
import { transcriptUsage } from "../common/transcript-usage.ts";
import { addCall, addTurn, type ModelCall } from "../usage.ts";

/** The memo is the time at which a fork was made. It begins with copies of entries that are counted elsewhere. */
export const piUsage = transcriptUsage<string>({
  marker: /"usage"|"compaction"|"parentSession"/,
  firstMemo: "",
  count({ usage, memo: forkedAt }, { type, timestamp, message, parentSession, usage: ofEntry }) {
    if (type === "session") return { usage, memo: parentSession ? String(timestamp) : "" };
    if (String(timestamp) < forkedAt) return { usage, memo: forkedAt };
    // Besides replies, a compaction or a branch's summary has a usage, and so does a tool that has called a model.
    const call = callOf(field(message, "usage") ?? ofEntry);
    const counted = field(message, "role") === "assistant" ? addTurn(usage, call) : addCall(usage, call);
    return { usage: type === "compaction" ? { ...counted, contextTokens: null } : counted, memo: forkedAt };
  },
});

function callOf(usage: unknown): ModelCall {
  const cached = countOf(usage, "cacheRead");
  return {
    input: countOf(usage, "input") + cached + countOf(usage, "cacheWrite"),
    cached,
    output: countOf(usage, "output"),
    costUsd: countOf(field(usage, "cost"), "total"),
  };
}
