import { IntercomError } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { printableLine, shorten } from "../../base/text.ts";
import type { Agent } from "../../config/agents.ts";
import { claudeFootprint } from "./claude.ts";
import { codexFootprint, piFootprint } from "./transcripts.ts";

export interface Conversation {
  readonly agent: Agent;
  readonly id: string;
  /** Where its transcript was seen, if it ever was. */
  readonly transcript: string | null;
}

export interface OwnedPath {
  readonly path: string;
  /** Stands for a path whose name is itself a secret. */
  readonly shownAs?: string;
  /** The file inside this folder that proves it ours, and so goes last. */
  readonly evidence?: string;
}

/** A process that has the conversation open, or that can't be shown not to. */
export interface Holder {
  readonly pid: number;
  readonly reason: string;
}

export interface Footprint {
  /** What exists now, in the order of deletion. */
  readonly owned: readonly OwnedPath[];
  /** By the host's own records. */
  readonly holders: readonly Holder[];
  /** Where else the id may appear in a name. */
  readonly folders: readonly string[];
  /** Files that serve many conversations, and may mention this one. */
  readonly shared: readonly string[];
}

const FOOTPRINTS = { pi: piFootprint, claude: claudeFootprint, codex: codexFootprint } as const;

/** What a conversation has on disk. Listing, deleting and the report of what remains all come from here. */
export function footprintOf(runtime: Runtime, conversation: Conversation): Footprint {
  const { agent, id } = conversation;
  if (!isSafeId(id)) {
    throw new IntercomError("invalid_input", `"${shorten(printableLine(id), 80)}" is not a conversation's id.`, {
      hint: "No path is built from such an id. `intercom worker forget` drops the worker without touching the agent's files.",
    });
  }
  return FOOTPRINTS[agent](runtime, conversation);
}

/** Whether an id can stand in a path without reaching anything else. */
function isSafeId(id: string): boolean {
  return /^[A-Za-z0-9][\w.-]*$/.test(id) && !id.includes("..");
}
