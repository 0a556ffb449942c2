// For an agent that `intercom mcp` steers: the server has a connection into the running agent, on which it hears what
// the agent does and hands it mail.
import type { Runtime } from "../base/runtime.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { ConversationRef, TurnEnd } from "./conversation.ts";
import type { Answer, PermissionRequest } from "./permission.ts";

export interface ControlSupport {
  /** Whether this agent started the server, although the server's arguments name another or none. */
  startedServer?(runtime: Runtime): boolean;
  /** `parent` is the process that started the server. */
  locate(runtime: Runtime, parent: ProcessIdentity): Location;
  connect(request: ControlRequest): Promise<AgentControl>;
  /** The most bytes of mail that the agent passes on uncut. */
  readonly mailBytes?: number;
}

export interface Location {
  /** The process that a person sees in the terminal. */
  readonly agent: ProcessIdentity;
  readonly daemon?: Daemon;
  /** It answers one prompt and exits, or has no screen, and so takes no mail. */
  readonly isOneShot: boolean;
  /** Known at once for an agent that starts a server for each conversation. */
  readonly conversation?: string | undefined;
  /** Why no connection can be made. The agent then has its tools, and gets mail only through them. */
  readonly obstacle?: string;
  /** Why it may not use its tools either. */
  readonly refusal?: string;
}

/** A process that works for one agent, and that does not end with that agent's terminal. */
export interface Daemon {
  readonly process: ProcessIdentity;
  readonly socket: string;
}

/** What a close must know of an agent that has a daemon. */
export interface DaemonSupport {
  /** The socket that a launch has given it. */
  socketIn(argv: readonly string[]): string | undefined;
  /** The daemon that serves this socket now, by the agent's own records. */
  serving(runtime: Runtime, socket: string): ProcessIdentity | undefined;
  /** What it leaves behind. */
  files(socket: string): string[];
}

export interface ControlRequest {
  readonly runtime: Runtime;
  readonly location: Location;
  /** An earlier connection was lost during a run. */
  readonly wasRunning: boolean;
  /** It returns false to refuse a `prompt`, which the host then drops if it can. */
  hear(event: ControlEvent): boolean;
  /** The connection has ended without a call of `close`. */
  onLost(): void;
}

export interface AgentControl {
  /** False while a run would go on out of a person's sight. */
  canTakeMail(): boolean;
  /** An idle agent starts a run with the text, and a busy one reads it after its current tool. */
  deliver(text: string): void;
  answer(dialog: string, answer: Answer): void;
  /** Stops the run, and leaves a draft alone. */
  interrupt(): void;
  close(): void;
}

/**
 * - `conversation`: a person has turned to this one.
 * - `prompt`: a person has typed this. A hook that hears it too has the same key.
 * - `run`: a turn begins. `end`: the agent is at rest, with no helper left that it waits for.
 * - `activity`: what it does now, in a few words.
 */
export type ControlEvent =
  | { readonly kind: "conversation"; readonly conversation: ConversationRef }
  | { readonly kind: "prompt"; readonly typed: string; readonly key: string }
  | { readonly kind: "run" }
  | { readonly kind: "end"; readonly end: TurnEnd }
  | { readonly kind: "activity"; readonly text: string }
  | { readonly kind: "context_window"; readonly tokens: number }
  | { readonly kind: "dialog"; readonly dialog: Dialog }
  | { readonly kind: "dialog_closed"; readonly id: string };

export interface Dialog {
  readonly id: string;
  /** What it asks, in a line. */
  readonly text: string;
  /** Undefined for a dialog that asks for more than a yes or a no. */
  readonly permission?: PermissionRequest;
  /** The tool's name in Intercom's server, if the request is for a call of one of its tools. */
  readonly ownTool?: string | undefined;
}
