// All that differs between the programs that a worker can run. The rest of Intercom knows a host only by this.
import type { Runtime } from "../base/runtime.ts";
import type { Terminal } from "../core-client/terminal.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Part } from "../settings/part.ts";
import type { ControlSupport, DaemonSupport } from "./control.ts";
import type { ConversationReader, KnownConversation } from "./conversation.ts";
import type { Footprint } from "./footprint.ts";
import type { HookProtocol } from "./hooks.ts";

/** What a worker can run. A host with nothing but a launch is a plain command, which uses the command line. */
export interface Host<Name extends string = string> extends Partial<AgentParts> {
  /** What users type and the ledger stores, so it never changes. For an agent it is also the default program. */
  readonly name: Name;
  launch(request: LaunchRequest): Launch | Promise<Launch>;
}

/** A coding agent: it has a conversation, and an adapter that gives it Intercom's tools and its mail. */
export type AgentHost<Name extends string = string> = Host<Name> & AgentParts;

interface AgentParts {
  /** Its name in a sentence. */
  readonly title: string;
  readonly variables: HostVariables;
  readonly home: HostHome;
  /** The files and folders of a project from which it takes hooks, plug-ins or servers to run. In lower case. */
  readonly projectSettings: readonly string[];
  readonly conversation: ConversationReader;
  /** For an agent that runs `intercom hook`. */
  readonly hooks?: HookProtocol;
  /** For an agent that needs more from `intercom mcp` than its tools. */
  readonly server?: ServerSupport;
  /** For an agent that `intercom mcp` steers. */
  readonly control?: ControlSupport;
  readonly daemon?: DaemonSupport;
  /** Whether this agent has started this hook. It runs the hooks of other agents too, which must then do nothing. */
  startedHook?(runtime: Runtime): boolean;
  /** What the MCP server tells this agent about each of a worker's tools, in place of the usual annotations. */
  readonly workerAnnotations?: { readonly readOnlyHint: boolean };
  /** Whether this process runs under the agent in a mode that answers one prompt and exits, and so takes no mail. */
  isOneShot?(runtime: Runtime): boolean;
  /** Its adapter offers its permission dialogs to `worker answer`. */
  readonly answersDialogs?: true;
  /** Whether it can take no mail once its working folder is gone. */
  readonly needsFolder?: true;
  /** A setting that keeps the adapter from running in that folder, as a sentence. Undefined if none is found. */
  adapterObstacle?(runtime: Runtime, cwd: string): Promise<string | undefined>;
  /** What lets the agent coordinate. It is asynchronous so that the editors of settings load only for a set-up. */
  setup(request: SetupRequest): Promise<SetupPlan>;
  /** What a conversation has left on disk, for a purge. The id is safe to put in a path. */
  footprint(runtime: Runtime, conversation: KnownConversation): Footprint;
}

export interface HostVariables {
  /** Holds the conversation's id in the commands that the agent runs. */
  readonly conversation?: string;
  /** All that the agent sets for those commands. A worker that inherited one would take itself for part of that agent. */
  readonly session: readonly string[];
  /** The user's choice of where the agent keeps its settings. */
  readonly profile: readonly string[];
}

/** The folder in which an agent keeps its settings and its conversations. */
export interface HostHome {
  /** The profile variable that moves it. */
  readonly variable: string;
  path(runtime: Runtime): string;
  /** The name of its folder of transcripts. */
  readonly transcripts: string;
  /** Names of its files, any of which shows that a folder is such a home. */
  readonly signs: readonly string[];
}

/** What it takes to tell an agent how to run Intercom. */
export interface WiringRequest {
  readonly runtime: Runtime;
  /** Those of every host. They must reach a coordinator's tools, as it may start workers of any kind. */
  readonly profileVariables: readonly string[];
}

export interface SetupRequest extends WiringRequest {
  /** Gives a folder for a daemon's socket. A daemon that has its socket there is ended when its agent ends. */
  socketFolder(): string;
}

export interface LaunchRequest extends WiringRequest {
  readonly name: string;
  /** The worker's folder. */
  readonly cwd: string;
  readonly model: string | null;
  readonly conversation: string | null;
  /** The conversation's transcript, when it exists and is to be reopened. */
  readonly resumeFrom: string | null;
  /** The user's own, from the configuration and the command line. */
  readonly args: readonly string[];
  /** Intercom's state folder, for files that the agent must read. */
  readonly stateDir: string;
  /** A new path for a daemon's socket, in a folder that only this user can enter. */
  daemonSocket(): string;
}

export interface Launch {
  /** Everything after the program, the user's arguments included. */
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface SetupPlan {
  /** One for each of the agent's files that the set-up edits. */
  readonly parts: readonly Part[];
  /** What the user must do once they are written. */
  notes(): readonly string[];
  /** Why the parts would have no effect even once they are written, with the fix. */
  readonly warning?: string | undefined;
}

/** The MCP server lives as long as its agent, so it is what watches for mail and wakes the agent. */
export interface ServerSupport {
  /** Guesses whether this agent started the server, for a saved set-up that names no agent to `intercom mcp`. */
  recognises(runtime: Runtime, agent: ProcessIdentity): boolean;
  /** Throws unless a coordinator runs in the terminal that its variables name, which `namedTerminal` asks core for. */
  assertOwnTerminal(
    runtime: Runtime,
    agent: ProcessIdentity,
    namedTerminal: () => Promise<Terminal | undefined>,
  ): Promise<void>;
  /** Makes the idle agent start a run, in which a hook gives it its mail. */
  wake(request: WakeRequest): Promise<void>;
  /** What the agent is told when it turns out that its hooks don't run, with the fix. */
  readonly noHooksWarning: string;
}

export interface WakeRequest {
  readonly runtime: Runtime;
  readonly agent: ProcessIdentity;
  readonly conversation: string;
  /** Gives the agent's program as the user has configured it. */
  readonly program: () => string;
}
