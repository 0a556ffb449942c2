import type { ConversationReader, ConversationRef } from "../hosts/conversation.ts";
import { hostOf, isKnownHost } from "../hosts/registry.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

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

/** Whether an idle agent has mail that it won't take, as it was interrupted and only a person can start its next run. */
export function isPausedWithMail({ ledger, team }: TeamScope, worker: Worker): boolean {
  if (worker.remote) return worker.remote.seen?.isPaused ?? false;
  const conversation =
    isKnownHost(worker.agent) && ledger.messages.anyQueuedFor(team.id, worker.id) && conversationOf(worker);
  return !!conversation && conversation.reader.runState(conversation) === "paused";
}
