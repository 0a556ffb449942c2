import { dirname, join, resolve } from "node:path";
import { configHome, type Runtime } from "../base/runtime.ts";
import { type Agent, byAgent, DEFAULT_AGENT } from "../hosts/registry.ts";
import { checkFile } from "../settings/check.ts";
import { parseJson } from "../settings/json.ts";
import { readSource } from "../settings/source.ts";
import type { MachineFile } from "./config-schema.ts";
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
  /** Makes a worker with this role a command worker. Its program is a name to find on `PATH`, or an absolute path. */
  readonly command?: readonly string[];
}

export interface Config {
  readonly agent: Agent;
  readonly agents: Readonly<Record<Agent, AgentConfig>>;
  /** Has no prototype, so any name can be looked up. */
  readonly roles: Readonly<Record<string, Role>>;
  readonly monitor: { readonly placement: "panel" | "tab"; readonly autoOpen: boolean };
  readonly maxWorkers: number | null;
  readonly budget: { readonly tokens: number | null };
  readonly notify: readonly string[] | undefined;
  readonly machines: ReadonlyMap<string, MachineFile>;
  readonly layout: { readonly appGraceMs: number };
  readonly close: { readonly ignore: readonly string[] };
  readonly worktree: { readonly copy: readonly string[] };
}

export interface ConfigFiles {
  readonly user: ConfigFile;
  readonly project: ConfigFile;
}

/**
 * The project's preferences over the user's, over the defaults. Neither file has to exist. The settings for checking
 * and merging work are not here, as some need trust: src/project/settings.ts gives those.
 */
export function loadConfig(runtime: Runtime, root: string): Config {
  const { user, project } = readConfigFiles(runtime, root);
  const agent = (name: Agent): AgentConfig => {
    const { program, args = [], model } = { ...user.agents?.[name], ...project.agents?.[name] };
    return { program: program && anchorProgram(runtime, program), args, model };
  };
  const budgets = [user, project].flatMap(({ budget }) => budget?.tokens ?? []);
  return {
    agent: project.agent ?? user.agent ?? DEFAULT_AGENT,
    agents: byAgent(agent),
    roles: mergeRoles(runtime, user, project),
    monitor: { placement: "panel", autoOpen: false, ...user.monitor, ...project.monitor },
    maxWorkers: project.maxWorkers === undefined ? (user.maxWorkers ?? null) : project.maxWorkers,
    // A repository that was cloned may lower the user's budget, and never raise it.
    budget: { tokens: budgets.length > 0 ? Math.min(...budgets) : null },
    notify: user.notify && anchorArgv(runtime, user.notify),
    machines: new Map(Object.entries(user.machines ?? {})),
    layout: { appGraceMs: 1000, ...user.layout, ...project.layout },
    close: { ignore: [], ...user.close },
    worktree: { copy: project.worktree?.copy ?? user.worktree?.copy ?? [".env"] },
  };
}

export function readConfigFiles(runtime: Runtime, root: string): ConfigFiles {
  return { user: readConfig(userConfigPath(runtime), "user"), project: readConfig(projectConfigPath(root), "project") };
}

export const PROJECT_FOLDER = ".intercom";

export function projectConfigPath(root: string): string {
  return join(root, PROJECT_FOLDER, "config.json");
}

export function userConfigPath(runtime: Runtime): string {
  return join(configHome(runtime), "herdr-intercom", "config.json");
}

/** A driver reads the files at each of its steps, and building a schema takes longer than using it. */
const schemas: Partial<Record<"user" | "project", ReturnType<typeof configSchema>>> = {};

function readConfig(path: string, owner: "user" | "project"): ConfigFile {
  const source = readSource(path);
  if (!source) return {};
  schemas[owner] ??= configSchema(owner);
  return checkFile(parseJson(source), schemas[owner]);
}

/** A relative path starts from the folder of the user's file. From the project's, a repository could supply the program. */
function anchorProgram(runtime: Runtime, program: string): string {
  if (/^~[/\\]/.test(program)) return join(runtime.home, program.slice(2));
  return /[/\\]/.test(program) ? resolve(dirname(userConfigPath(runtime)), program) : program;
}

export function anchorArgv(runtime: Runtime, argv: readonly string[]): string[] {
  return argv.map((word, index) => (index === 0 ? anchorProgram(runtime, word) : word));
}

function mergeRoles(runtime: Runtime, user: ConfigFile, project: ConfigFile): Record<string, Role> {
  const roles: Record<string, Role> = Object.create(null);
  const [own, theirs] = [new Map(Object.entries(user.roles ?? {})), new Map(Object.entries(project.roles ?? {}))];
  for (const name of new Set([...own.keys(), ...theirs.keys()])) {
    const [under = {}, over = {}] = [own.get(name), theirs.get(name)];
    if (under.command) {
      // A project could otherwise replace the user's own reviewer, or choose what the user's program is told.
      roles[name] = { ...under, args: [], command: anchorArgv(runtime, under.command) };
      continue;
    }
    // A model and arguments make sense only to the agent that they were written for.
    const writtenFor = under.agent ?? user.agent ?? DEFAULT_AGENT;
    const sameAgent = (over.agent ?? under.agent ?? project.agent ?? writtenFor) === writtenFor;
    const merged = { ...(sameAgent ? under : { instructions: under.instructions }), ...over };
    roles[name] = { ...merged, args: merged.args ?? [] };
  }
  return roles;
}
