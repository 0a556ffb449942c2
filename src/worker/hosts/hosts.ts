import type { Agent } from "../../config/agents.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import type { Host } from "./host.ts";
import { pi } from "./pi.ts";

const HOSTS: Record<Agent, Host> = { pi, claude, codex };

export function hostOf(agent: Agent): Host {
  return HOSTS[agent];
}
