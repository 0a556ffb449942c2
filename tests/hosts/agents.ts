// What a test must do differently for each agent: how a person, and a model, would use it.
import { join } from "node:path";
import { AGENTS, type Agent } from "../../src/hosts/registry.ts";
import { call } from "../support/model.ts";
import { PI } from "../support/pi.ts";
import { UNPACKED } from "./install.ts";

const BIN = join(import.meta.dirname, "node_modules", ".bin");

/** The registry's own list, so that a new host can't be left out. */
export const HOSTS = AGENTS;
export type Host = Agent;

/** Those that get their mail through hooks, and that have a sandbox and a trust dialog. */
export const HOOKED = ["claude", "codex"] as const;

export const PROGRAMS = { pi: PI, claude: join(BIN, "claude"), codex: join(BIN, "codex"), ...UNPACKED };

/** The value of `--model` under which the scripted model sees this name. */
export const modelOf = (host: Host, name: string) => (host === "pi" || host === "opencode" ? `mock/${name}` : name);

/** The model's call that runs a shell command. */
export const shell = (host: Host, command: string) =>
  ({
    pi: call("bash", { command }),
    claude: call("Bash", { command }),
    codex: call("exec_command", { cmd: command, yield_time_ms: 30_000 }),
    opencode: call("bash", { command, description: "Run it" }),
    grok: call("run_terminal_command", { command, description: "Run it" }),
  })[host];

/** A call that needs a person's permission, given `ASKING`. */
export const risky = (host: Host, command: string) =>
  host === "codex"
    ? call("exec_command", { cmd: command, sandbox_permissions: "require_escalated", justification: "May I?" })
    : shell(host, command);

/** Settings under which the agents that can ask do so. OpenCode then asks even for Intercom's tools. */
export const ASKING = { opencodeConfig: { permission: { "*": "ask" } }, grokShell: "ask" } as const;

export const NEW_CONVERSATION = { pi: "/new", claude: "/clear", codex: "/clear", opencode: "/new", grok: "/new" };
