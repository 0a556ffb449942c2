import { IntercomError } from "../../base/errors.ts";
import { hint, step } from "../../base/next-step.ts";
import type { Runtime } from "../../base/runtime.ts";
import { printableLine, shorten } from "../../base/text.ts";
import type { KnownConversation } from "../../hosts/conversation.ts";
import type { Footprint } from "../../hosts/footprint.ts";
import { atHomeOf } from "../../hosts/profile.ts";
import { type Agent, hostOf } from "../../hosts/registry.ts";

export interface Conversation extends KnownConversation {
  readonly agent: Agent;
}

/** Asks the conversation's host what it has on disk, once the id is known to be safe. */
export function footprintOf(runtime: Runtime, conversation: Conversation): Footprint {
  const { agent, id } = conversation;
  if (!isSafeId(id)) {
    throw new IntercomError("invalid_input", `"${shorten(printableLine(id), 80)}" is not a conversation's id.`, {
      hint: hint`No path is built from such an id. ${step("worker forget", {}, "name")} drops the worker without touching the agent's files.`,
    });
  }
  // A wrapper script can choose another home than the one that the worker was started with.
  return hostOf(agent).footprint(atHomeOf(runtime, agent, conversation.transcript), conversation);
}

/** Whether an id can stand in a path without reaching anything else. */
function isSafeId(id: string): boolean {
  return /^[A-Za-z0-9][\w.-]*$/.test(id) && !id.includes("..");
}
