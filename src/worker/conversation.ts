import type { ConversationReader, ConversationRef } from "../hosts/conversation.ts";
import { hostOf } from "../hosts/registry.ts";
import type { Worker } from "../ledger/workers.ts";

/** An agent's conversation, with the means to read it. */
export interface ReadableConversation extends ConversationRef {
  readonly reader: ConversationReader;
}

/** Undefined for a command worker, and until an agent has said where it keeps its conversation. */
export function conversationOf({
  agent,
  conversation: id,
  transcript,
}: Pick<Worker, "agent" | "conversation" | "transcript">): ReadableConversation | undefined {
  const reader = hostOf(agent).conversation;
  return reader && id !== null && transcript !== null ? { id, transcript, reader } : undefined;
}
