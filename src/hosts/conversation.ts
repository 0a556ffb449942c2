import type { Tally } from "./usage.ts";

/** A conversation, and where its agent keeps it: in a file of its own, or in a store that holds many. */
export interface ConversationRef {
  readonly id: string;
  readonly transcript: string;
}

/** A conversation whose place is null until its agent has told it. */
export type KnownConversation = Pick<ConversationRef, "id"> & { readonly transcript: string | null };

/** A point in a conversation. It rises whenever the agent adds something, and is 0 while there is nothing. */
export type Cursor = number;

/** `absent`: nothing is stored yet, or any longer. `other`: something is there that is not this conversation. */
export type ConversationIdentity =
  { readonly kind: "ours" } | { readonly kind: "absent" } | { readonly kind: "other"; readonly why: string };

/** `paused`: the run has ended, and only a person can start the next. */
export type RunState = "running" | "ended" | "paused";

/** How an agent's turn ended. */
export interface TurnEnd {
  readonly outcome: "completed" | "interrupted" | "failed";
  /** The text of the model's last reply, or of its failure. It may be empty. */
  readonly lastWords: string;
}

export interface ModelInput {
  readonly text: string;
  readonly atMs: number;
}

/** What a conversation shows of a handoff. */
export interface HandoffProgress {
  /** The call's successful result is there. */
  readonly resultSaved: boolean;
  /** The run has finally ended, and none has begun since. Undefined if only the host's adapter can tell. */
  readonly runEnded?: boolean;
}

/** Reads an agent's conversations, and never writes them. No method's cost may grow with a conversation's length. */
export interface ConversationReader {
  /** The id for a new conversation, or null if the agent chooses it. */
  newId(): string | null;
  verify(conversation: ConversationRef): ConversationIdentity;
  /** Where the conversation ends now. */
  mark(conversation: ConversationRef): Cursor;
  /** How far a handoff has come since `cursor`. The result of the call that saved it holds `receipt`. */
  handoffSince(conversation: ConversationRef, cursor: Cursor, receipt: string): HandoffProgress;
  /** Undefined where the conversation doesn't show it. */
  runState(conversation: ConversationRef): RunState | undefined;
  /** Undefined while a turn runs, and where the conversation doesn't show it. */
  turnEnd(conversation: ConversationRef): TurnEnd | undefined;
  /** What hooks, prompts and tools have given the model since a time, and perhaps some earlier ones. */
  inputsSince(conversation: ConversationRef, sinceMs: number): ModelInput[];
  /** What it has used, with its subagents. It reads on from `earlier`, and returns that very object if nothing is new. */
  usage(conversation: ConversationRef, earlier: Tally | undefined): Tally;
  /** What a close of this agent can't prove, as sentences for its result. */
  readonly unproven: readonly string[];
}
