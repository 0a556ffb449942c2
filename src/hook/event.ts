import { field } from "../base/loose.ts";

/** The agents that call hooks. Pi runs Intercom inside itself. */
export type HookAgent = "claude" | "codex";

/** What an agent gives a hook on standard input. */
export interface HookEvent {
  readonly agent: HookAgent;
  readonly name: string;
  readonly conversation: string;
  readonly transcript: string | null;
  readonly prompt: string;
  /** The turn's id, the same for every hook that hears this event. */
  readonly turn: string;
  /** It comes from a helper inside the agent, which has a conversation of its own. */
  readonly fromSubagent: boolean;
}

/** Throws unless the text is JSON that names its event and conversation. Without `named`, the event tells the agent. */
export function parseEvent(json: string, named: string | undefined): HookEvent {
  const payload: unknown = JSON.parse(json);
  const text = (key: string): string => {
    const value = field(payload, key);
    return typeof value === "string" ? value : "";
  };
  const agent = named ?? (text("turn_id") ? "codex" : "claude");
  if (agent !== "claude" && agent !== "codex") throw new Error(`"${agent}" is neither claude nor codex`);
  if (!text("hook_event_name") || !text("session_id")) throw new Error("it has no hook_event_name or no session_id");
  return {
    agent,
    name: text("hook_event_name"),
    conversation: text("session_id"),
    transcript: text("transcript_path") || null,
    prompt: text("prompt"),
    turn: text("turn_id") || text("prompt_id"),
    fromSubagent: text("agent_id") !== "",
  };
}
