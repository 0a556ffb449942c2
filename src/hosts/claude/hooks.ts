import { field, listOf, textAt } from "../../base/loose.ts";
import { formatReply, parsePayload } from "../common/hook-payload.ts";
import type { HookedRequest, HookProtocol } from "../hooks.ts";

/** Begins each prompt that Claude Code makes itself: for our mail, or for word from a background task. */
const NOTIFICATION = "<task-notification>";

/** A background shell doesn't count, as it may be a server that never ends. */
const isHelper = (task: unknown): boolean => ["subagent", "workflow"].includes(textAt(task, "type"));

export const claudeHookProtocol: HookProtocol = {
  recognises: (payload) => textAt(payload, "turn_id") === "",
  parse(payload) {
    const event = parsePayload(payload);
    const typed = event.typed.startsWith(NOTIFICATION) ? "" : event.typed;
    if (event.name === "PermissionRequest") return { ...event, permission: requestIn(payload) };
    return { ...event, typed, end: listOf(field(payload, "background_tasks")).some(isHelper) ? undefined : event.end };
  },
  format: formatReply,
  // Esc can take back what a hook has added to a typed prompt, so no mail goes that way.
  mailRoute: "waiter",
  showsServerInstructions: true,
};

/** The payload has no id for the call. The status reads like `approve Bash: touch one`, and may be cut short. */
function requestIn(payload: unknown): HookedRequest {
  const [tool, input] = [textAt(payload, "tool_name"), field(payload, "tool_input")];
  const plain = (text: unknown): string => String(text).replace(/\s+/g, " ").trim();
  return {
    tool,
    input,
    isShownBy(status) {
      const [, subject = "", cut] = /^approve [^:]*: (.+?)(\u2026)?$/s.exec(status) ?? [];
      const isSubject = (value: string): boolean => (cut ? value.startsWith(plain(subject)) : value === plain(subject));
      return subject !== "" && Object.values(Object(input)).map(plain).some(isSubject);
    },
    format(behavior) {
      const decision = { behavior, ...(behavior === "deny" && { message: "The user has denied this." }) };
      return JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });
    },
  };
}
