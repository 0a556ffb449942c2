import { textAt } from "../../base/loose.ts";
import { formatReply, parsePayload } from "../common/hook-payload.ts";
import type { HookProtocol } from "../hooks.ts";

/** Begins the id of each prompt that holds mail. */
export const MAIL_PROMPT = "intercom-";

/** A person's prompt has a bare UUID as its id. The ids of Grok's own prompts, and of mail, begin with a word. */
export function isTypedPrompt(id: string): boolean {
  return /^[0-9a-f]{8}-/.test(id);
}

/** A worker has one hook, which holds a prompt back during a close. Grok waits for a hook, and not for a client. */
export const grokHookProtocol: HookProtocol = {
  recognises: (payload) => textAt(payload, "hookEventName") !== "",
  parse(payload) {
    const event = parsePayload(payload);
    const turn = textAt(payload, "promptId");
    const typed = isTypedPrompt(turn) ? event.typed : "";
    return { ...event, turn, typed, fromSubagent: textAt(payload, "subagentType") !== "" };
  },
  format: formatReply,
  mailRoute: "server",
  showsServerInstructions: true,
};
