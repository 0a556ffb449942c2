import { field, listOf } from "../../base/loose.ts";
import { formatReply, parsePayload, textField } from "../common/hook-payload.ts";
import type { HookProtocol } from "../hooks.ts";

/** Begins each prompt that Claude Code makes itself: for our mail, or for word from a background task. */
const NOTIFICATION = "<task-notification>";

/** A background shell doesn't count, as it may be a server that never ends. */
const isHelper = (task: unknown): boolean => ["subagent", "workflow"].includes(textField(task, "type"));

export const claudeHookProtocol: HookProtocol = {
  recognises: (payload) => textField(payload, "turn_id") === "",
  parse(payload) {
    const event = parsePayload(payload);
    const typed = event.typed.startsWith(NOTIFICATION) ? "" : event.typed;
    return { ...event, typed, end: listOf(field(payload, "background_tasks")).some(isHelper) ? undefined : event.end };
  },
  format: formatReply,
  // Esc can take back what a hook has added to a typed prompt, so no mail goes that way.
  mailRoute: "waiter",
  showsServerInstructions: true,
};
