import { IntercomError } from "../../base/errors.ts";
import type { Agent } from "../../config/agents.ts";
import type { Host } from "./host.ts";
import { pi } from "./pi.ts";

const HOSTS: Partial<Record<Agent, Host>> = { pi };

export function hostOf(agent: Agent): Host {
  const host = HOSTS[agent];
  if (host) return host;
  throw new IntercomError("invalid_input", `Intercom can't run ${agent} as a worker.`, { hint: "Use --agent pi." });
}
