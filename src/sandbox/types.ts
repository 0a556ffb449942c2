import type { Environment } from "../base/runtime.ts";
import type { App, AppOptions } from "./app/app.ts";
import type { Call } from "./core/faults.ts";
import type { LineFaults } from "./core/line.ts";
import type { TerminalRecord } from "./core/record.ts";
import type { Faults } from "./faults.ts";

export interface SandboxOptions {
  /** `false` starts the app paused, so that it does no background work. */
  readonly app?: AppOptions | false;
  /** The version that core reports and behaves as. Default `0.1.18`. */
  readonly coreVersion?: string;
  /** How often core sends subscribers a heartbeat. Default 15,000. */
  readonly heartbeatMs?: number;
  /** The environment for core and its programs, minus `HC_*`, `HERDR_*` and `INTERCOM_*`. Default `process.env`. */
  readonly env?: Environment;
  /** Called with core's reply to each call, as a line of JSON, before any fault alters it. */
  readonly onReply?: (call: Call, line: string) => void;
}

export interface TerminalOptions {
  /** Default: a program that idles. */
  readonly argv?: readonly string[];
  /** Default: the sandbox's `root`. */
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Core's name for the terminal. */
  readonly name?: string;
  /** The name of its tab. */
  readonly tab?: string;
  /** The address of its parent terminal. It keeps running when the parent ends. */
  readonly parent?: string;
  /** `false` gives it no pane. */
  readonly place?: boolean;
  /**
   * Whether a shell replaces the program if a signal or a reboot ends it. As in the app, the default is true for a
   * terminal that has a pane.
   */
  readonly keep?: boolean;
  /** Default 200 columns by 120 rows. */
  readonly size?: { readonly cols: number; readonly rows: number };
}

export interface MachineOptions extends SandboxOptions {
  /** Added to the machine's own `HOME`, and to home's `PATH` and `SHELL`. It gets nothing else of home's. */
  readonly env?: Environment;
  /** Home's `machine_timeout`: how long it waits for an answer, on top of the call's own time. Default 30,000. */
  readonly timeoutMs?: number;
}

/** A second sandbox, which the first has added as a machine. It closes with the first. */
export interface JoinedMachine extends Sandbox {
  /** The id of its core when it was added. */
  readonly id: string;
  readonly line: LineFaults;
}

/** A private stand-in for herdr: a core that runs real programs in real PTYs, and an app. */
export interface Sandbox {
  /** Core's endpoint. */
  readonly socket: string;
  /** Intercom's state folder. */
  readonly stateDir: string;
  /** An empty project folder. */
  readonly root: string;
  readonly app: App;
  readonly faults: Faults;
  /** Every request so far, oldest first. */
  readonly calls: readonly Call[];
  /** The requests of clients so far, without the app's and the sandbox's own. */
  clientCalls(...methods: string[]): Call[];
  /** The environment for a process that may reach only this sandbox, as if it ran in `terminal` if one is given. */
  environment(terminal?: string): Record<string, string>;
  /** Opens a terminal in a tab of its own, as a person does in the app. */
  openTerminal(options?: TerminalOptions): Promise<TerminalRecord>;
  /** Calls core. A refusal throws an error that has core's `kind`. */
  call<Result = unknown>(method: string, params?: object): Promise<Result>;
  /** Starts another core, with its own home folder, state folder and app, and joins it as `hc machine add` does. */
  addMachine(name: string, options?: MachineOptions): Promise<JoinedMachine>;
  /** The layout document, or null. `documentText` keeps large integers exact. */
  document<Value = unknown>(): Value;
  documentText(): string;
  /** Replaces the layout document. A string is taken as JSON text. */
  setDocument(value: unknown): void;
  /** All records, finished ones too. */
  terminals(): TerminalRecord[];
  terminal(address: string): TerminalRecord;
  /** The text on the terminal's screen, preceded by up to `history` lines of scrollback. */
  screen(address: string, history?: number): Promise<string>;
  /**
   * Passes on the terminal's raw output from now on, until the returned function is called. Set `mirror` if the output
   * goes to a real terminal: that terminal then answers the program's queries instead of the sandbox.
   */
  onOutput(address: string, listener: (output: string) => void, options?: { readonly mirror?: boolean }): () => void;
  /** Resolves with the terminal's record once it has finished. */
  finished(address: string): Promise<TerminalRecord>;
  /** Types as a person does: raw bytes, with `\r` for Enter. */
  type(address: string, keys: string): void;
  resize(address: string, cols: number, rows: number): void;
  /** Ends every process that runs in the sandbox or with its environment, and removes its folder. */
  close(): Promise<void>;
}
