// The form of hook events and replies that Claude Code began, and that Codex follows.
import { countOf, field, textAt } from "../../base/loose.ts";
import type { AgentEvent, EventKind, HookReply } from "../hooks.ts";

const KINDS = new Map<string, EventKind>([
  ["SessionStart", "session_start"],
  ["UserPromptSubmit", "prompt"],
  ["PostToolUse", "tool_end"],
  ["Stop", "turn_end"],
  ["StopFailure", "turn_end"],
]);

/** It takes every prompt for a person's. A host corrects that for the prompts that it knows to be its own. */
export function parsePayload(payload: unknown): AgentEvent {
  const text = (key: string): string => textAt(payload, key);
  const name = text("hook_event_name");
  if (!name || !text("session_id")) throw new Error("it has no hook_event_name or no session_id");
  return {
    kind: KINDS.get(name) ?? "other",
    name,
    conversation: text("session_id"),
    transcript: text("transcript_path") || null,
    typed: text("prompt"),
    turn: text("turn_id") || text("prompt_id"),
    end: { outcome: name === "StopFailure" ? "failed" : "completed", lastWords: text("last_assistant_message") },
    contextWindow: countOf(field(payload, "context_window"), "context_window_size") || undefined,
    fromSubagent: text("agent_id") !== "",
  };
}

/** Blocking a prompt refuses it, and blocking the end of a turn continues the run. */
export function formatReply({ name }: AgentEvent, { action, text }: HookReply): string {
  return JSON.stringify(
    action === "add"
      ? { hookSpecificOutput: { hookEventName: name, additionalContext: text } }
      : { decision: "block", reason: text },
  );
}
