import * as z from "zod/mini";
import { step } from "../base/next-step.ts";
import { type Agent, byAgent, DEFAULT_AGENT } from "../hosts/registry.ts";
import { section } from "../settings/check.ts";
import {
  agentName,
  argument,
  argv,
  branchName,
  innerPath,
  keyword,
  modelName,
  NO_PROGRAM,
  setting,
  shellLine,
} from "./fields.ts";

type AgentFile = Partial<{ program: string; args: string[]; model: string }>;
export type RoleFile = Partial<{
  agent: Agent;
  model: string;
  instructions: string;
  args: string[];
  command: string[];
}>;
export type MachineFile = Partial<{ program: string; socket: string; root: string; maxWorkers: number | null }>;

export type MergeStyle = "merge" | "squash";

/** One configuration file, as written. */
export type ConfigFile = Partial<{
  agent: Agent;
  agents: Partial<Record<Agent, AgentFile>>;
  roles: Record<string, RoleFile>;
  monitor: Partial<{ placement: "panel" | "tab"; autoOpen: boolean }>;
  maxWorkers: number | null;
  budget: Partial<{ tokens: number | null }>;
  layout: Partial<{ appGraceMs: number }>;
  close: Partial<{ ignore: string[] }>;
  worktree: Partial<{ copy: string[]; setup: string | null }>;
  check: string | null;
  checkTimeout: number;
  review: string | false;
  merge: Partial<{ into: string | null; style: MergeStyle; auto: boolean }>;
  commands: Partial<{ wrapper: string[] }>;
  notify: string[];
  machines: Record<string, MachineFile>;
}>;

const NO_WAIVER = "A project's file can't waive a close's checks. Set it in your own configuration.";
const NO_WRAPPER = "A project's file can't choose what its commands run in. Set it in your own configuration.";
const NO_MACHINES =
  "A project's file can't choose the machines that its workers run on. List them in your own configuration.";
const COMMAND_ALONE = "A role with a command runs no agent. Remove its agent, model and args, or its command.";
const ROLE_OR_FALSE = 'Give the name of a role, such as "reviewer", or false.';
const MISPLACED = { setup: 'It belongs under "worktree", as in {"worktree": {"setup": "npm ci"}}.' } as const;
const DAY_SECONDS = 86_400;

/** A project's file comes with a cloned repository, so its schema names no program or argument, and has no `close`. */
export function configSchema(owner: "user" | "project"): z.ZodMiniType<ConfigFile> {
  const onceTrusted = owner === "user" ? "" : ` It counts only after ${step("trust")}.`;
  const model = setting(modelName(), "The model, by the name that the agent knows it by.");
  const args = setting(z.array(argument()), "Extra arguments for the agent, one to an item.");
  const program = setting(z.string().check(z.minLength(1)), "The program to run: a name on PATH, or a path.");
  const role = {
    agent: setting(agentName(), "The agent of a worker with this role."),
    model,
    instructions: setting(argument(), "Standing instructions for a worker with this role."),
  };
  const command = setting(
    argv(),
    "The program that a worker with this role runs in place of an agent, and its arguments.",
  );
  const ownRole = section({ ...role, args, command }).check(
    z.refine((own) => !own.command || !(own.agent || own.model || own.args), COMMAND_ALONE),
  );
  const commands = setting(
    section({
      wrapper: setting(argv(), "A program and its arguments, put before `worktree.setup` and `check` to confine them."),
    }),
    "How `worktree.setup` and `check` are run.",
  );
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
  const notify = setting(
    argv(),
    "A program and its arguments. It runs once for each thing that needs a person, with that as JSON on standard input.",
  );
  const pathThere = argument().check(z.minLength(1));
  const machine = section({
    program: setting(pathThere, "Intercom's command there: a name on its PATH, or a path. Default: intercom."),
    socket: setting(pathThere, "Its core's socket. Needed only if that core has a configuration file."),
    root: setting(pathThere, "The project's clone there. Default: the same path as here."),
    maxWorkers: setting(z.nullable(z.int().check(z.gte(1))), "The most workers open there at once. Default: no limit."),
  });
  const machines = setting(
    z.record(z.string(), machine),
    "The machines that workers may run on, by core's names for them.",
  );
  const shared = {
    $schema: z.optional(z.string()),
    agent: setting(agentName(), `The agent that a worker runs unless told otherwise. Default: ${DEFAULT_AGENT}.`),
    agents: setting(section(byAgent(() => agent)), "Defaults for each agent."),
    roles: setting(
      z.record(z.string(), owner === "user" ? ownRole : section(role, NO_PROGRAM)),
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
    budget: setting(
      section({
        tokens: setting(
          z.nullable(z.int().check(z.gte(1))),
          "The most tokens, in and out, that one task or worker should use. Default: no limit.",
        ),
      }),
      "What the agents may use.",
    ),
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
        setup: setting(
          z.nullable(shellLine()),
          `A shell line that readies a new worktree, such as "npm ci".${onceTrusted}`,
        ),
      }),
      "Workers' git worktrees.",
    ),
    check: setting(z.nullable(shellLine()), `A shell line that must exit 0 on the merged result.${onceTrusted}`),
    checkTimeout: setting(
      z.number().check(z.gte(1), z.lte(DAY_SECONDS, `Give at most ${DAY_SECONDS}. It is in seconds.`)),
      "The seconds that `worktree.setup` and `check` may each take. Default: 1800.",
    ),
    review: setting(
      z.union(
        [z.string().check(z.regex(/\S/, ROLE_OR_FALSE), z.maxLength(200, ROLE_OR_FALSE)), z.literal(false)],
        ROLE_OR_FALSE,
      ),
      `The role that reviews each task. Default: false.${onceTrusted}`,
    ),
    merge: setting(
      section({
        into: setting(
          z.nullable(branchName()),
          `The branch that work is merged into. Default: the one that the team's checkout was on when the work began.${onceTrusted}`,
        ),
        style: setting(keyword(z.enum(["merge", "squash"])), "A merge commit, or one squashed commit. Default: merge."),
        auto: setting(
          z.boolean(),
          `Merge a task that has passed without waiting for approval. Default: false.${onceTrusted}`,
        ),
      }),
      "Merging workers' branches.",
    ),
  };
  return owner === "user"
    ? section({ ...shared, close, commands, notify, machines }, MISPLACED)
    : section(shared, {
        ...NO_PROGRAM,
        ...MISPLACED,
        close: NO_WAIVER,
        commands: NO_WRAPPER,
        notify: NO_PROGRAM.program,
        machines: NO_MACHINES,
      });
}
