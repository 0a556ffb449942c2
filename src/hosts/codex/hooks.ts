import { textAt } from "../../base/loose.ts";
import { formatReply, parsePayload } from "../common/hook-payload.ts";
import type { HookProtocol } from "../hooks.ts";

/** The prompt that wakes Codex. Its hook then adds the mail, or refuses the prompt if there is none. */
export const WAKE_PROMPT = "You have Intercom mail. If it doesn't follow, call intercom_inbox.";

export const codexHookProtocol: HookProtocol = {
  recognises: (payload) => textAt(payload, "turn_id") !== "",
  parse(payload) {
    const event = parsePayload(payload);
    return event.kind === "prompt" && event.typed === WAKE_PROMPT ? { ...event, kind: "wake", typed: "" } : event;
  },
  format: formatReply,
  mailRoute: "replies",
  // No setting lifts this one. Those of the other events, and of tools, are lifted in `wiring.ts`.
  replyBytes: { turn_end: 10_000 },
  showsServerInstructions: false,
};
