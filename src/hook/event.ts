import type { AgentEvent, HookProtocol } from "../hosts/hooks.ts";
import type { AgentHost } from "../hosts/host.ts";
import { AGENT_HOSTS, type Agent } from "../hosts/registry.ts";

/** One call of `intercom hook`: who made it, and what happened. */
export interface HookCall {
  readonly host: AgentHost<Agent>;
  readonly hooks: HookProtocol;
  readonly event: AgentEvent;
}

/** Throws unless the text is an event of the named agent. If none is named, the payload shows whose it is. */
export function parseCall(json: string, named: string | undefined): HookCall {
  const payload: unknown = JSON.parse(json);
  const host = AGENT_HOSTS.find(({ name, hooks }) =>
    named === undefined ? hooks?.recognises(payload) : name === named,
  );
  if (host?.hooks === undefined) throw new Error(`"${named}" is not an agent that has hooks`);
  return { host, hooks: host.hooks, event: host.hooks.parse(payload) };
}
