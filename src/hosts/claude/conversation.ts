import { field, listOf } from "../../base/loose.ts";
import type { Entry } from "../common/lines.ts";
import { type TranscriptFormat, transcriptReader } from "../common/transcript.ts";
import type { RunState } from "../conversation.ts";
import { claudeUsage } from "./usage.ts";

/** What Claude Code writes for a slash command, which starts no run. */
const LOCAL_COMMAND = /^<(command-name|local-command-)/;

const BACKGROUND_RESULT = /<result>[^<]*/g;

export const claudeTranscript: TranscriptFormat = {
  newId: () => crypto.randomUUID(),

  conversationOf: (head) => head.map(({ sessionId }) => sessionId).find((id) => typeof id === "string"),

  progressOf(entries, receipt) {
    const isResult = (block: unknown): boolean =>
      field(block, "type") === "tool_result" &&
      field(block, "is_error") !== true &&
      textOf(field(block, "content")).includes(receipt);
    const own = entries.filter(({ type, isSidechain }) => type === "user" && !isSidechain).map(contentOf);
    // A person's `!command` starts a run that no hook announces, so only the transcript shows the handoff stale.
    const sinceLastCommand = own.slice(own.findLastIndex((content) => textOf(content).startsWith("<bash-input>")) + 1);
    return { resultSaved: sinceLastCommand.flatMap(listOf).some(isResult), runEnded: runOf(entries) === "ended" };
  },

  unproven: [
    "Claude Code has no hook for a `!` command or a slash command, so one typed during the commit is not held.",
  ],

  usage: claudeUsage,
  runOf,
  endOf(entries) {
    const said = entries.filter((entry) => entry.message !== undefined && stateAfter(entry) !== undefined);
    const interrupted = said.at(-1)?.type === "user" && runOf(said) === "ended";
    const last = said.at(interrupted ? -2 : -1);
    const outcome = interrupted ? "interrupted" : last?.isApiErrorMessage ? "failed" : "completed";
    return { outcome, lastWords: last?.type === "assistant" ? textOf(contentOf(last)) : "" };
  },
  inputOf({ type, message, attachment, isSidechain }) {
    if (isSidechain) return "";
    if (type !== "user")
      return field(attachment, "type") === "queued_command" ? inputIn(field(attachment, "prompt")) : "";
    const content = field(message, "content");
    const results = listOf(content).filter((block) => field(block, "type") === "tool_result");
    return [inputIn(content), ...results.map((result) => textOf(field(result, "content")))].join("\n");
  },
};

export const claudeConversation = transcriptReader(claudeTranscript);

function runOf(entries: readonly Entry[]): RunState | undefined {
  return entries.map(stateAfter).findLast((state) => state !== undefined);
}

/** Neither Esc nor a model's failure writes the usual end of a turn. */
function stateAfter(entry: Entry): RunState | undefined {
  if (entry.isSidechain) return undefined;
  if (entry.subtype === "turn_duration")
    return entry.pendingBackgroundAgentCount || entry.pendingWorkflowCount ? "running" : "ended";
  if (entry.type === "assistant") return entry.isApiErrorMessage ? "ended" : "running";
  if (entry.type !== "user" || entry.isCompactSummary) return undefined;
  const text = textOf(contentOf(entry));
  if (LOCAL_COMMAND.test(text)) return undefined;
  return text.startsWith("[Request interrupted by user") ? "ended" : "running";
}

/** The result of a call that was moved to the background comes as a prompt, with its markup escaped. */
function inputIn(prompt: unknown): string {
  return textOf(prompt).replace(BACKGROUND_RESULT, (result) => result.replaceAll("&lt;", "<").replaceAll("&gt;", ">"));
}

const contentOf = ({ message }: Entry): unknown => field(message, "content");

function textOf(content: unknown): string {
  return typeof content === "string"
    ? content
    : listOf(content)
        .flatMap((block) => field(block, "text") ?? [])
        .join("\n");
}
