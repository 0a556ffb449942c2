import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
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
}

export interface TeamFile {
  readonly monitor?: boolean | "panel" | "tab";
  readonly workers: readonly TeamMember[];
}

export interface LoadedTeam extends TeamFile {
  /** Gives a fault that was found later the place of its worker in the file. */
  readonly placed: (member: TeamMember, fault: IntercomError) => IntercomError;
}

/** Throws an IntercomError to refuse one key of a worker. The reader adds the place. */
export type MemberChecks = { readonly [Key in keyof TeamMember]?: (member: TeamMember) => void };

/** Reads and checks a whole team file, so that a fault in its last line starts nobody. */
export async function readTeamFile(path: string, checks: MemberChecks = {}): Promise<LoadedTeam> {
  const source = readSource(path);
  if (!source) throw new IntercomError("invalid_input", `There is no file ${path}.`, { hint: "Check the path." });
  const parsed = isJson(source) ? parseJson(source) : await parseYaml(source);
  const team = checkFile(parsed, teamSchema());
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

/** A team file comes with a repository, so like a project's configuration it names no program and no arguments. */
export function teamSchema(): z.ZodMiniType<TeamFile> {
  const text = z.string().check(z.minLength(1));
  const useCwd = 'Did you mean "cwd"?';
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
    },
    { ...NO_PROGRAM, folder: useCwd, dir: useCwd, directory: useCwd, prompt: 'Did you mean "task"?' },
  );
  return section({
    $schema: z.optional(z.string()),
    monitor: setting(
      keyword(z.literal([true, false, "panel", "tab"])),
      "Whether and where to open the monitor. Default: true.",
    ),
    workers: z.array(member).check(z.describe("The workers that should be running.")),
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
