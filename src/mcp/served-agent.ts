import type { Runtime } from "../base/runtime.ts";
import type { Location } from "../hosts/control.ts";
import { AGENT_HOSTS, type Agent, hostOf } from "../hosts/registry.ts";
import { identifySelf } from "../process/identity.ts";
import { ancestry } from "../process/tree.ts";

/** The agent that started the server. */
export interface ServedAgent extends Location {
  /** Undefined for another MCP client, and under a set-up that an earlier version saved. */
  readonly name: Agent | undefined;
}

/** `named` is the server's argument. An agent that starts the servers of others is not taken for the one named. */
export function findServedAgent(runtime: Runtime, named: Agent | undefined): ServedAgent {
  // Windows doesn't give a process's parent, so there the server stands for it.
  const [, parent = identifySelf(runtime)] = runtime.platform === "win32" ? [] : ancestry(runtime, runtime.pid);
  const name = AGENT_HOSTS.find(({ control }) => control?.startedServer?.(runtime))?.name ?? named;
  const location = name && hostOf(name).control?.locate(runtime, parent);
  return { name, ...(location ?? { agent: parent, isOneShot: AGENT_HOSTS.some((host) => host.isOneShot?.(runtime)) }) };
}
