import { IntercomError } from "../base/errors.ts";
import { printableLine, shorten } from "../base/text.ts";
import { claude } from "./claude/claude.ts";
import { codex } from "./codex/codex.ts";
import { command } from "./command/command.ts";
import { grok } from "./grok/grok.ts";
import type { AgentHost, Host } from "./host.ts";
import { opencode } from "./opencode/opencode.ts";
import { pi } from "./pi/pi.ts";

/** The agents that Intercom can start. Help, configuration and types all take their names from this list. */
export const AGENT_HOSTS = [pi, claude, codex, opencode, grok] as const;

export type Agent = (typeof AGENT_HOSTS)[number]["name"];
export type HostName = Agent | typeof command.name;

export const AGENTS: readonly Agent[] = AGENT_HOSTS.map(({ name }) => name);
export const DEFAULT_AGENT: Agent = pi.name;
/** The host of a worker that runs the user's own program. */
export const COMMAND_HOST: HostName = command.name;

export const SESSION_VARIABLES: readonly string[] = AGENT_HOSTS.flatMap(({ variables }) => variables.session);
export const PROFILE_VARIABLES: readonly string[] = AGENT_HOSTS.flatMap(({ variables }) => variables.profile);

/** Refuses a name that a newer Intercom has stored in the ledger. */
export function hostOf(name: Agent): AgentHost<Agent>;
export function hostOf(name: HostName): Host<HostName>;
export function hostOf(name: HostName): Host<HostName> {
  const host = [...AGENT_HOSTS, command].find((known) => known.name === name);
  if (host) return host;
  const message = `This version of Intercom doesn't know the agent "${shorten(printableLine(name), 64)}".`;
  throw new IntercomError("unknown_agent", message, {
    hint: "A newer version started that worker. Upgrade: npm install -g herdr-intercom@latest",
    details: { agent: name },
  });
}

/** False for a name that a newer Intercom has stored. */
export function isKnownHost(name: HostName): boolean {
  return name === command.name || AGENTS.includes(name);
}

/** False for a command worker. It needs no host, so it also answers for an agent that this version doesn't know. */
export function isAgent(name: HostName): name is Agent {
  return name !== command.name;
}

/** An object with a value for each agent. */
export function byAgent<T>(make: (agent: Agent) => T): Record<Agent, T> {
  return Object.fromEntries(AGENTS.map((agent) => [agent, make(agent)])) as Record<Agent, T>;
}
