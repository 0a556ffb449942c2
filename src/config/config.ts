import { dirname, join, resolve } from "node:path";
import { configHome, type Runtime } from "../base/runtime.ts";
import { type Agent, byAgent, DEFAULT_AGENT } from "../hosts/registry.ts";
import { checkFile } from "../settings/check.ts";
import { parseJson } from "../settings/json.ts";
import { readSource } from "../settings/source.ts";
import { type ConfigFile, configSchema } from "./config-schema.ts";

export interface AgentConfig {
  /** A name to find on `PATH`, or an absolute path. */
  readonly program?: string;
  readonly args: readonly string[];
  readonly model?: string;
}

export interface Role {
  readonly agent?: Agent;
  readonly model?: string;
  readonly instructions?: string;
  readonly args: readonly string[];
}

export interface Config {
  readonly agent: Agent;
  readonly agents: Readonly<Record<Agent, AgentConfig>>;
  /** Has no prototype, so any name can be looked up. */
  readonly roles: Readonly<Record<string, Role>>;
  readonly monitor: { readonly placement: "panel" | "tab"; readonly autoOpen: boolean };
  readonly maxWorkers: number | null;
  readonly layout: { readonly appGraceMs: number };
  readonly close: { readonly ignore: readonly string[] };
  readonly worktree: { readonly copy: readonly string[] };
}

/** The project's preferences over the user's, over the defaults. Neither file has to exist. */
export function loadConfig(runtime: Runtime, root: string): Config {
  const user = readConfig(userConfigPath(runtime), "user");
  const project = readConfig(join(root, ".intercom", "config.json"), "project");
  const agent = (name: Agent): AgentConfig => {
    const { program, args = [], model } = { ...user.agents?.[name], ...project.agents?.[name] };
    return { program: program && anchorProgram(runtime, program), args, model };
  };
  return {
    agent: project.agent ?? user.agent ?? DEFAULT_AGENT,
    agents: byAgent(agent),
    roles: mergeRoles(user, project),
    monitor: { placement: "panel", autoOpen: false, ...user.monitor, ...project.monitor },
    maxWorkers: project.maxWorkers === undefined ? (user.maxWorkers ?? null) : project.maxWorkers,
    layout: { appGraceMs: 1000, ...user.layout, ...project.layout },
    close: { ignore: [], ...user.close },
    worktree: { copy: [".env"], ...user.worktree, ...project.worktree },
  };
}

function userConfigPath(runtime: Runtime): string {
  return join(configHome(runtime), "herdr-intercom", "config.json");
}

function readConfig(path: string, owner: "user" | "project"): ConfigFile {
  const source = readSource(path);
  return source ? checkFile(parseJson(source), configSchema(owner)) : {};
}

/** A relative path starts from the folder of the user's file. From the project's, a repository could supply the program. */
function anchorProgram(runtime: Runtime, program: string): string {
  if (/^~[/\\]/.test(program)) return join(runtime.home, program.slice(2));
  return /[/\\]/.test(program) ? resolve(dirname(userConfigPath(runtime)), program) : program;
}

function mergeRoles(user: ConfigFile, project: ConfigFile): Record<string, Role> {
  const roles: Record<string, Role> = Object.create(null);
  const [own, theirs] = [new Map(Object.entries(user.roles ?? {})), new Map(Object.entries(project.roles ?? {}))];
  for (const name of new Set([...own.keys(), ...theirs.keys()])) {
    const [under = {}, over = {}] = [own.get(name), theirs.get(name)];
    // A model and arguments make sense only to the agent that they were written for.
    const writtenFor = under.agent ?? user.agent ?? DEFAULT_AGENT;
    const sameAgent = (over.agent ?? under.agent ?? project.agent ?? writtenFor) === writtenFor;
    const merged = { ...(sameAgent ? under : { instructions: under.instructions }), ...over };
    roles[name] = { ...merged, args: merged.args ?? [] };
  }
  return roles;
}
