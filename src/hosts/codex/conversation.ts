import { field, listOf, textAt } from "../../base/loose.ts";
import type { Entry } from "../common/lines.ts";
import { type TranscriptFormat, transcriptReader } from "../common/transcript.ts";
import type { RunState } from "../conversation.ts";
import { codexUsage } from "./usage.ts";

/** After Esc, Codex takes nothing from its queue until a person has prompted it. */
const RUN_STATES = new Map<unknown, RunState>([
  ["task_started", "running"],
  ["task_complete", "ended"],
  ["turn_aborted", "paused"],
]);

export const codexTranscript: TranscriptFormat = {
  newId: () => null,

  conversationOf([header]) {
    const id = header?.type === "session_meta" ? field(header.payload, "id") : undefined;
    return typeof id === "string" ? id : undefined;
  },

  progressOf(entries, receipt) {
    const resultSaved = entries.some((entry) => toolResultOf(entry).includes(receipt));
    return { resultSaved, runEnded: (runOf(entries) ?? "running") !== "running" };
  },

  unproven: ["Codex has no hook for a `!` command or a slash command, so one typed during the commit is not held."],

  usage: codexUsage,
  runOf,
  endOf(entries) {
    const end = entries.findLast(({ payload }) => RUN_STATES.has(field(payload, "type")))?.payload;
    const failure = textAt(end, "error", "message");
    const outcome = runOf(entries) === "paused" ? "interrupted" : failure ? "failed" : "completed";
    return { outcome, lastWords: failure || textAt(end, "last_agent_message") };
  },
  inputOf(entry) {
    if (field(entry.payload, "role") === "developer") return textOf(field(entry.payload, "content"));
    return field(itemOf(entry), "type") === "HookPrompt"
      ? textOf(field(itemOf(entry), "fragments"))
      : toolResultOf(entry);
  },
};

export const codexConversation = transcriptReader(codexTranscript);

function runOf(entries: readonly Entry[]): RunState | undefined {
  return entries.map(({ payload }) => RUN_STATES.get(field(payload, "type"))).findLast((state) => state !== undefined);
}

/** Empty unless the entry is a successful call of an MCP tool. */
function toolResultOf(entry: Entry): string {
  const item = itemOf(entry);
  const succeeded = field(item, "type") === "McpToolCall" && field(item, "status") === "completed";
  return succeeded ? textOf(field(field(item, "result"), "content")) : "";
}

const itemOf = ({ payload }: Entry): unknown => field(payload, "item");

const textOf = (parts: unknown): string =>
  listOf(parts)
    .flatMap((part) => field(part, "text") ?? [])
    .join("\n");
