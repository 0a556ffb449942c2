import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { IntercomError } from "../../base/errors.ts";
import { field, listOf } from "../../base/loose.ts";
import { claudeHome } from "./homes.ts";
import type { Entry, Host, LaunchRequest, RunState } from "./host.ts";
import { claudeHooks, claudeServer, hasHooks, hookSettings, SERVER_NAME, WORKER_TOOLS } from "./wiring.ts";

/** What Claude Code writes for a slash command, which starts no run. */
const LOCAL_COMMAND = /^<(command-name|local-command-)/;

export const claude: Host = {
  newConversation: () => randomUUID(),

  launch(request) {
    const { runtime, name, model, conversation, resumeFrom } = request;
    // Otherwise the tools wait behind a search, and the first prompt doesn't wait for the server.
    const server = { ...claudeServer(runtime), alwaysLoad: true };
    const args = [
      ...["--mcp-config", JSON.stringify({ mcpServers: { [SERVER_NAME]: server } })],
      ...["--allowedTools", WORKER_TOOLS.map((tool) => `mcp__${SERVER_NAME}__${tool}`).join()],
      ...(conversation ? [resumeFrom ? "--resume" : "--session-id", conversation] : []),
      `--name=${name}`,
      ...(model ? ["--model", model] : []),
      ...argsWithHooks(request),
    ];
    return { args, env: {} };
  },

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

  reading: {
    runOf,
    inputOf({ type, message, attachment, isSidechain }) {
      if (isSidechain) return "";
      if (type === "user") return textOf(field(message, "content"));
      return field(attachment, "type") === "queued_command" ? textOf(field(attachment, "prompt")) : "";
    },
  },
};

/** Claude Code takes only the last `--settings`, so the user's own can't stand beside ours. */
function argsWithHooks({ runtime, args }: LaunchRequest): readonly string[] {
  const hooks = claudeHooks(runtime);
  const split = args.flatMap((arg) =>
    arg.startsWith("--settings=") ? ["--settings", arg.slice("--settings=".length)] : arg,
  );
  const at = split.lastIndexOf("--settings") + 1;
  if (at === 0) return ["--settings", JSON.stringify({ hooks: hookSettings(hooks) }), ...args];
  if (hasHooks(join(claudeHome(runtime), "settings.json"), hooks)) return args;
  const theirs = inlineSettings(split[at] ?? "");
  return split.with(at, JSON.stringify({ ...theirs, hooks: hookSettings(hooks, field(theirs, "hooks")) }));
}

/** A file is not read in: it can hold keys, and core saves a program's arguments. */
function inlineSettings(value: string): object {
  try {
    return Object(JSON.parse(value));
  } catch (cause) {
    throw new IntercomError("invalid_input", "A --settings file would replace the hooks that this worker needs.", {
      hint: "Run `intercom setup claude`, which puts the hooks in your own settings, or give --settings as JSON.",
      cause,
    });
  }
}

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

const contentOf = ({ message }: Entry): unknown => field(message, "content");

function textOf(content: unknown): string {
  return typeof content === "string"
    ? content
    : listOf(content)
        .flatMap((block) => field(block, "text") ?? [])
        .join("\n");
}
