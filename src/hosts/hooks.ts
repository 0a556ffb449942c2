import type { TurnEnd } from "./conversation.ts";
import type { Answer, PermissionRequest } from "./permission.ts";

/** How an agent talks to `intercom hook`. */
export interface HookProtocol {
  /** Whether a payload is this agent's, for a hook that was given no agent's name. */
  recognises(payload: unknown): boolean;
  /** Throws unless the payload names its event and its conversation. */
  parse(payload: unknown): AgentEvent;
  /** What the hook prints for the agent. */
  format(event: AgentEvent, reply: HookReply): string;
  /** Mail goes in the hooks' `replies`, or comes only from the `waiter`, which is `intercom hook --wait`, or the MCP `server`. */
  readonly mailRoute: "replies" | "waiter" | "server";
  /** The most bytes of a reply's text that the agent passes on uncut, for the events at which it has a limit. */
  readonly replyBytes?: Readonly<Partial<Record<EventKind, number>>>;
  /** Whether the agent shows its model an MCP server's instructions. If not, a hook gives them. */
  readonly showsServerInstructions: boolean;
}

/**
 * - `session_start`: a conversation was opened, cleared or compacted.
 * - `prompt`: a run is about to start.
 * - `wake`: the same, for the prompt that Intercom queued to wake the agent.
 */
export type EventKind = "session_start" | "prompt" | "wake" | "tool_end" | "turn_end" | "other";

export interface AgentEvent {
  readonly kind: EventKind;
  /** The agent's own name for the event. */
  readonly name: string;
  readonly conversation: string;
  readonly transcript: string | null;
  /** What a person typed. It is empty for a prompt that the agent made itself. */
  readonly typed: string;
  /** The turn's id, the same for every hook that hears this event. */
  readonly turn: string;
  /** For `turn_end`. Undefined if the agent waits for helpers of its own, and will go on when they finish. */
  readonly end: TurnEnd | undefined;
  /** How many tokens the model's context can hold, if the event says. */
  readonly contextWindow: number | undefined;
  /** It comes from a helper inside the agent, which has a conversation of its own. */
  readonly fromSubagent: boolean;
  /** Set if the agent has opened a permission dialog, which this hook may answer. */
  readonly permission?: HookedRequest;
}

export interface HookedRequest extends PermissionRequest {
  /** Whether the text of the agent's status is about this request, and not about another that is open too. */
  isShownBy(status: string): boolean;
  /** What the hook prints to answer it. */
  format(answer: Answer): string;
}

/**
 * - `add`: the model gets the text beside what it was about to get.
 * - `refuse`: the prompt starts no run, and the person sees the text.
 * - `continue`: the turn doesn't end, and the text is the model's next input.
 */
export interface HookReply {
  readonly action: "add" | "refuse" | "continue";
  readonly text: string;
}
