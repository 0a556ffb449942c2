// What the plugin and `intercom mcp` say to each other, as JSON lines on a socket that the plugin listens on.
import type { ControlEvent } from "../control.ts";
import type { Answer } from "../permission.ts";

export const SOCKET_VARIABLE = "INTERCOM_PLUGIN_SOCKET";

export interface PluginOptions {
  /** Inside OpenCode, `process.execPath` is not Node. */
  readonly node: string;
}

/** OpenCode's arguments, which its plugins can't see. */
export interface StartArguments {
  readonly session: string | undefined;
  /** It opens the latest conversation. */
  readonly continues: boolean;
  readonly model: string | undefined;
  readonly agent: string | undefined;
}

export type Command =
  | { readonly type: "start"; readonly given: StartArguments; readonly database: string }
  | { readonly type: "deliver"; readonly text: string }
  | { readonly type: "answer"; readonly dialog: string; readonly answer: Answer }
  | { readonly type: "interrupt" }
  | { readonly type: "verdict"; readonly key: string; readonly admitted: boolean };

/** `ready` answers `start`, after the events that describe the present state. A `prompt` waits for its `verdict`. */
export type Report =
  | ControlEvent
  | {
      readonly kind: "ready";
      /** The conversation that OpenCode has reopened lies in another folder, which has a plugin and a server of its own. */
      readonly isElsewhere: boolean;
    };
