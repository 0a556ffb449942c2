import type { Runtime } from "../../base/runtime.ts";

/** One line of a transcript, parsed. */
export type Entry = Readonly<Record<string, unknown>>;

export interface LaunchRequest {
  readonly runtime: Runtime;
  readonly name: string;
  readonly model: string | null;
  readonly conversation: string | null;
  /** The conversation's transcript, when it exists and is to be reopened. */
  readonly resumeFrom: string | null;
  /** The user's own, from the configuration and the command line. */
  readonly args: readonly string[];
}

export interface Launch {
  /** Everything after the program, the user's arguments included. */
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** What a transcript shows of a handoff. */
export interface HandoffProgress {
  /** The call's successful result is there. */
  readonly resultSaved: boolean;
  /** The run has finally ended, and none has begun since. Undefined if only the host's adapter can tell. */
  readonly runEnded?: boolean;
}

/** `paused`: the run has ended, and only a person can start the next. */
export type RunState = "running" | "ended" | "paused";

/** How to follow an agent through its transcript, for an adapter that runs outside it. */
export interface Reading {
  /** The state after these entries, if any of them tells. */
  runOf(entries: readonly Entry[]): RunState | undefined;
  /** What a hook or a prompt gave the model in this entry. */
  inputOf(entry: Entry): string;
}

/** What differs between agents. */
export interface Host {
  /** The id for a new conversation, if the host lets its launcher choose. */
  newConversation(): string | null;
  launch(request: LaunchRequest): Launch;
  /** The conversation that a transcript belongs to, from its first entries. */
  conversationOf(head: readonly Entry[]): string | undefined;
  /** `entries` are those written since the handoff was saved. The call's result holds `receipt`. */
  progressOf(entries: readonly Entry[], receipt: string): HandoffProgress;
  /** What a close of this host can't prove, as sentences for its result. */
  readonly unproven: readonly string[];
  readonly reading?: Reading;
}
