import { formatReply, parsePayload, textField } from "../common/hook-payload.ts";
import type { HookProtocol } from "../hooks.ts";

/** Begins each prompt that Claude Code makes itself: for our mail, or for word from a background task. */
const NOTIFICATION = "<task-notification>";

export const claudeHookProtocol: HookProtocol = {
  recognises: (payload) => textField(payload, "turn_id") === "",
  parse(payload) {
    const event = parsePayload(payload);
    return event.typed.startsWith(NOTIFICATION) ? { ...event, typed: "" } : event;
  },
  format: formatReply,
  // Esc can take back what a hook has added to a typed prompt, so no mail goes that way.
  mailRoute: "waiter",
  showsServerInstructions: true,
};
