import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Agent } from "../hosts/registry.ts";
import { checkFile, faultIn, section } from "../settings/check.ts";
import { parseJson } from "../settings/json.ts";
import { type KeyPath, type Parsed, readSource, type Source } from "../settings/source.ts";
import { parseYaml } from "../settings/yaml.ts";
import { agentName, keyword, modelName, NO_PROGRAM, setting } from "./fields.ts";

export interface TeamMember {
  readonly name: string;
  readonly agent?: Agent;
  readonly role?: string;
  readonly model?: string;
  readonly task?: string;
  /** Relative to the team's root. */
  readonly cwd?: string;
  readonly worktree?: boolean;
  readonly base?: string;
  readonly on?: string;
}

export interface PlannedTask extends Pick<TeamMember, "name" | "agent" | "role" | "model" | "on"> {
  readonly task: string;
  readonly after?: string | readonly string[];
  readonly code?: boolean;
}

export interface TeamFile {
  readonly monitor?: boolean | "panel" | "tab";
  readonly workers?: readonly TeamMember[];
  readonly tasks?: readonly PlannedTask[];
}

export interface LoadedPlan {
  readonly tasks: readonly (PlannedTask & { readonly after: readonly string[] })[];
  /** Gives a fault the place of one key of one task in the file. */
  readonly place: (index: number, key: string, fault: IntercomError) => IntercomError;
}

export interface LoadedTeam extends TeamFile {
  readonly workers: readonly TeamMember[];
  /** Gives a fault that was found later the place of its worker in the file. */
  readonly placed: (member: TeamMember, fault: IntercomError) => IntercomError;
}

/** Throws an IntercomError to refuse one key of a worker. The reader adds the place. */
export type MemberChecks = { readonly [Key in keyof TeamMember]?: (member: TeamMember) => void };

/** Reads and checks a whole team file, so that a fault in its last line starts nobody. */
export async function readTeamFile(path: string, checks: MemberChecks = {}): Promise<LoadedTeam> {
  const { parsed, team } = await parseTeamFile(path);
  if (team.workers === undefined) {
    const fix = team.tasks ? hint`Its tasks are for ${step("run", { file: path })}.` : "Give a list.";
    throw faultIn(parsed, ["workers"], "workers is missing.", fix);
  }
  team.workers.forEach((member, index) => {
    for (const [key, check] of [...Object.entries(OWN_CHECKS), ...Object.entries(checks)]) {
      if (key in member) checkAt(parsed, ["workers", index, key], () => check(member));
    }
  });
  const workers = team.workers.map((member) => ({ ...member, name: member.name.trim() }));
  return {
    ...team,
    workers,
    placed: (member, { message, advice }) => faultIn(parsed, ["workers", workers.indexOf(member)], message, advice),
  };
}

/** Reads a team file's tasks. Whatever depends on the board is checked when they are added. */
export async function readPlanFile(path: string): Promise<LoadedPlan> {
  const { parsed, team } = await parseTeamFile(path);
  if (!team.tasks?.length) {
    const fix = team.workers ? hint`Its workers are for ${step("up", { file: path })}.` : "List them under tasks.";
    throw faultIn(parsed, ["tasks"], "The file has no tasks.", fix);
  }
  return {
    tasks: team.tasks.map((task) => ({ ...task, after: [task.after ?? []].flat() })),
    place: (index, key, { code, message, advice }) => {
      const placed = faultIn(parsed, ["tasks", index, key], message, advice);
      return code === "invalid_input" ? placed : new IntercomError(code, placed.message, { hint: advice });
    },
  };
}

async function parseTeamFile(path: string): Promise<{ parsed: Parsed; team: TeamFile }> {
  const source = readSource(path);
  if (!source) throw new IntercomError("invalid_input", `There is no file ${path}.`, { hint: "Check the path." });
  const parsed = isJson(source) ? parseJson(source) : await parseYaml(source);
  return { parsed, team: checkFile(parsed, teamSchema()) };
}

/** A team file comes with a repository, so like a project's configuration it names no program and no arguments. */
export function teamSchema(): z.ZodMiniType<TeamFile> {
  const text = z.string().check(z.minLength(1));
  const useCwd = 'Did you mean "cwd"?';
  const on = setting(text, "The machine to run on, one of those in your own configuration. Default: this one.");
  const elsewhere = { machine: 'Did you mean "on"?', host: 'Did you mean "on"?' };
  const member = section(
    {
      name: text.check(z.describe("The worker's name, and its tab's.")),
      agent: setting(agentName(), "The agent to run. Default: the role's, else the configuration's."),
      role: setting(text, "A role from the configuration."),
      model: setting(modelName(), "The model, by the name that the agent knows it by."),
      task: setting(text, "The worker's first message."),
      cwd: setting(text, "The folder to work in, relative to the team's root."),
      worktree: setting(z.boolean(), "Give the worker its own git worktree. Default: false."),
      base: setting(text, "The commit or branch that the worktree starts from. Default: HEAD."),
      on,
    },
    { ...NO_PROGRAM, ...elsewhere, folder: useCwd, dir: useCwd, directory: useCwd, prompt: 'Did you mean "task"?' },
  );
  const [useAfter, useTask] = ['Did you mean "after"?', 'Did you mean "task"?'];
  const task = section(
    {
      name: text.check(z.describe("The task's name, and its worker's.")),
      task: text.check(z.describe("All that its worker needs to know.")),
      after: setting(
        z.union([text, z.array(text)], "Give a name, or a list of names."),
        "The tasks that must be merged or done before it starts.",
      ),
      agent: setting(agentName(), "The agent to run. Default: the role's, else the configuration's."),
      role: setting(text, "A role from the configuration."),
      model: setting(modelName(), "The model, by the name that the agent knows it by."),
      code: setting(z.boolean(), "False for a task that changes no code, and so gets no branch. Default: true."),
      on,
    },
    {
      ...NO_PROGRAM,
      ...elsewhere,
      needs: useAfter,
      depends: useAfter,
      depends_on: useAfter,
      dependsOn: useAfter,
      prompt: useTask,
      text: useTask,
      description: useTask,
    },
  );
  return section({
    $schema: z.optional(z.string()),
    monitor: setting(
      keyword(z.literal([true, false, "panel", "tab"])),
      "Whether and where to open the monitor. Default: true.",
    ),
    workers: setting(z.array(member), "The workers that should be running, for the command up."),
    tasks: setting(z.array(task), "The plan, for the command run."),
  });
}

const OWN_CHECKS: MemberChecks = {
  base: ({ worktree }) => {
    if (worktree) return;
    throw new IntercomError("invalid_input", "A base is for a worktree.", { hint: "Add `worktree: true`." });
  },
};

function checkAt(parsed: Parsed, path: KeyPath, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw error instanceof IntercomError ? faultIn(parsed, path, error.message, error.advice) : error;
  }
}

function isJson({ path, text }: Source): boolean {
  return /\.jsonc?$/i.test(path) || (!/\.ya?ml$/i.test(path) && /^\s*[{/]/.test(text));
}
