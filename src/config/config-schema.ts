import * as z from "zod/mini";
import { type Agent, byAgent, DEFAULT_AGENT } from "../hosts/registry.ts";
import { section } from "../settings/check.ts";
import { agentName, innerPath, keyword, modelName, NO_PROGRAM, setting } from "./fields.ts";

type AgentFile = Partial<{ program: string; args: string[]; model: string }>;
export type RoleFile = Partial<{ agent: Agent; model: string; instructions: string; args: string[] }>;

/** One configuration file, as written. */
export type ConfigFile = Partial<{
  agent: Agent;
  agents: Partial<Record<Agent, AgentFile>>;
  roles: Record<string, RoleFile>;
  monitor: Partial<{ placement: "panel" | "tab"; autoOpen: boolean }>;
  maxWorkers: number | null;
  layout: Partial<{ appGraceMs: number }>;
  close: Partial<{ ignore: string[] }>;
  worktree: Partial<{ copy: string[] }>;
}>;

const NO_WAIVER = "A project's file can't waive a close's checks. Set it in your own configuration.";

/** A project's file comes with a cloned repository, so its schema has no `program`, no `args` and no `close`. */
export function configSchema(owner: "user" | "project"): z.ZodMiniType<ConfigFile> {
  const argument = z.string().check(z.regex(/^[^\0]*$/, "Remove the NUL character, which no argument can hold."));
  const model = setting(modelName(), "The model, by the name that the agent knows it by.");
  const args = setting(z.array(argument), "Extra arguments for the agent, one to an item.");
  const program = setting(z.string().check(z.minLength(1)), "The program to run: a name on PATH, or a path.");
  const role = {
    agent: setting(agentName(), "The agent of a worker with this role."),
    model,
    instructions: setting(argument, "Standing instructions for a worker with this role."),
  };
  const agent = z.optional(owner === "user" ? section({ program, args, model }) : section({ model }, NO_PROGRAM));
  const close = setting(
    section({
      ignore: setting(
        z.array(z.string().check(z.minLength(1))),
        "Machines and terminals that may leave the inventory incomplete, as with `--ignore`.",
      ),
    }),
    "Closing workers and the monitor.",
  );
  const shared = {
    $schema: z.optional(z.string()),
    agent: setting(agentName(), `The agent that a worker runs unless told otherwise. Default: ${DEFAULT_AGENT}.`),
    agents: setting(section(byAgent(() => agent)), "Defaults for each agent."),
    roles: setting(
      z.record(z.string(), owner === "user" ? section({ ...role, args }) : section(role, NO_PROGRAM)),
      "Named roles, for `worker start --role` and team files.",
    ),
    monitor: setting(
      section({
        placement: setting(keyword(z.enum(["panel", "tab"])), "Where the monitor opens. Default: panel."),
        autoOpen: setting(z.boolean(), "Open the monitor with the first worker. Default: false."),
      }),
      "The monitor.",
    ),
    maxWorkers: setting(z.nullable(z.int().check(z.gte(1))), "The most workers open at once. Default: no limit."),
    layout: setting(
      section({
        appGraceMs: setting(
          z.int().check(z.gte(0), z.lte(60_000)),
          "How long the app gets to read a new tab, or to remove a closed terminal's pane. Default: 1000.",
        ),
      }),
      "Edits of the window's layout.",
    ),
    worktree: setting(
      section({
        copy: setting(
          z.array(innerPath()),
          'Ignored files and folders to copy into a new worktree. Default: [".env"].',
        ),
      }),
      "Workers' git worktrees.",
    ),
  };
  return owner === "user" ? section({ ...shared, close }) : section(shared, { ...NO_PROGRAM, close: NO_WAIVER });
}
