import { countOf, field, fieldAt, textAt } from "../../base/loose.ts";
import type { Entry } from "../common/lines.ts";
import { transcriptReader } from "../common/transcript.ts";
import { grokUsage } from "./usage.ts";

export const MODEL_OUTPUT: ReadonlySet<string> = new Set(["agent_message_chunk", "agent_thought_chunk", "tool_call"]);
/** These show that the model was asked, or that the turn has ended with its input kept. */
const AFTER_INPUT = new Set([...MODEL_OUTPUT, "turn_completed"]);

export const grokConversation = transcriptReader({
  // Without an id, Grok would stay at its welcome screen, and run the conversation out of sight.
  newId: () => crypto.randomUUID(),
  conversationOf: ([first]) => textAt(first, "params", "sessionId") || undefined,
  progressOf: (entries, receipt) => ({ resultSaved: entries.some((entry) => resultIn(entry).includes(receipt)) }),
  unproven: ["Grok has no hook for a `!` command or a slash command, so one typed during the commit is not held."],
  usage: grokUsage,
  timeOf: (entry) =>
    countOf(fieldAt(entry, "params", "_meta"), "agentTimestampMs") || countOf(entry, "timestamp") * 1000,
  inputOf(entry, index, entries) {
    if (kindOf(entry) !== "user_message_chunk") return resultIn(entry);
    return wasKept(entries, index) ? textAt(updateOf(entry), "content", "text") : "";
  },
});

/** Ctrl+C before the model's first word takes a prompt back, and writes nothing. The next prompt gets its number. */
function wasKept(entries: readonly Entry[], index: number): boolean {
  const number = promptNumber(entries[index]);
  const replaces = (entry: Entry): boolean => number !== undefined && promptNumber(entry) === number;
  const next = entries.find((entry, at) => at > index && (AFTER_INPUT.has(kindOf(entry)) || replaces(entry)));
  return next !== undefined && !replaces(next);
}

function resultIn(entry: Entry): string {
  const update = updateOf(entry);
  return field(update, "status") === "completed" ? textAt(update, "rawOutput", "output", "OkayOutput") : "";
}

const updateOf = (entry: Entry | undefined): unknown => fieldAt(entry, "params", "update");
export const kindOf = (entry: Entry): string => textAt(updateOf(entry), "sessionUpdate");
const promptNumber = (entry: Entry | undefined): unknown => fieldAt(updateOf(entry), "_meta", "promptIndex");
