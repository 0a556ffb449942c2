import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { closest } from "fastest-levenshtein";
import { IntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { flag, type Hint, hint } from "../base/next-step.ts";
import { findProgram, hasPath } from "../base/programs.ts";
import { cleanLabel, shorten } from "../base/text.ts";
import type { Config, Role } from "../config/config.ts";
import { withStableNode } from "../hosts/common/node-path.ts";
import { currentProfile, inProfile } from "../hosts/profile.ts";
import { type Agent, COMMAND_HOST, hostOf, isAgent, PROFILE_VARIABLES } from "../hosts/registry.ts";
import { workerSlot } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Intent } from "../lifecycle/open.ts";
import { daemonSocketPath } from "../link/sockets.ts";
import { assertMessageText } from "../mail/send.ts";
import { portOf } from "../project/ports.ts";
import type { Context } from "../team/context.ts";
import { nameKey } from "../team/names.ts";
import { cleanWorkerName } from "../team/new-name.ts";
import { realFolder } from "../team/root.ts";

export const TASK_PREVIEW_CHARACTERS = 2000;

export interface StartRequest {
  readonly name: string;
  readonly agent?: Agent | undefined;
  readonly role?: string | undefined;
  readonly model?: string | undefined;
  readonly task?: string | undefined;
  readonly cwd?: string | undefined;
  readonly worktree?: boolean | undefined;
  /** The commit, branch or worker that the worktree starts from. */
  readonly base?: string | undefined;
  /** Without `agent`, the program to run. With it, extra arguments. */
  readonly argv?: readonly string[] | undefined;
  /** The machine to run on. `cwd` and the program are then its own. */
  readonly on?: string | undefined;

  // The rest is for Intercom's own callers, and is not part of any operation's input.
  /** With `worktree`: it gets no branch, and stays at `base`. */
  readonly detached?: boolean | undefined;
  /** With `worktree`: the branch that its work is for, in place of the one that the root is on. */
  readonly target?: string | undefined;
  /** With `worktree`: `base` has come from the team's home, and the clone here may be at quite another commit. */
  readonly isBaseFromHome?: boolean | undefined;
  /** The ids that the team's home has given the worker and its first run. */
  readonly ids?: { readonly worker: string; readonly run: string } | undefined;
  /**
   * Runs inside the durable transaction that inserts the worker, and undoes that if it throws. It is not called when an
   * unfinished start is continued. If the start then fails before anything has run, the worker is deleted again.
   */
  readonly alongside?: ((worker: Worker) => void) | undefined;
}

export interface Plan {
  readonly worker: Worker;
  /** Its first mail: the role's instructions, then the task. */
  readonly briefing: string | null;
}

/** Checks a request and fills it in from the configuration. It stores nothing. */
export function planWorker(context: Context, request: StartRequest): Plan {
  const { runtime, config } = context;
  const { task } = request;
  const name = cleanWorkerName(request.name);
  if (task !== undefined) assertMessageText("task", task);
  assertArguments([...(request.argv ?? []), request.base ?? ""]);
  if (request.base !== undefined && !request.worktree) {
    throw new IntercomError("usage", "A base is for a worktree.", {
      hint: hint`Add ${flag("worker start", "worktree")}, or leave ${flag("worker start", "base")} out.`,
    });
  }
  const role = request.role === undefined ? undefined : roleOf(config, request.role);
  const argv = request.argv?.length || request.agent ? (request.argv ?? []) : (role?.command ?? []);
  const agent = request.agent ?? (argv.length > 0 ? COMMAND_HOST : (role?.agent ?? config.agent));
  const planned: Worker = {
    ...blankWorker(context, name),
    ...(request.ids && { id: request.ids.worker }),
    agent,
    role: request.role ?? null,
    model: modelOf(config, agent, role, request.model),
    task: task === undefined ? null : shorten(task, TASK_PREVIEW_CHARACTERS),
  };
  const briefing = [role?.instructions, task].filter(Boolean).join("\n\n") || null;
  // The other machine finds the folder and the program, and has no need of the role.
  if (request.on !== undefined)
    return { worker: { ...planned, args: [...roleArgs(config, planned), ...argv] }, briefing };
  const worker: Worker = {
    ...planned,
    cwd: folderOf(context, request),
    profile: currentProfile(runtime, agent),
    conversation: hostOf(agent).conversation?.newId() ?? null,
    args: isAgent(agent) ? argv : withProgramPinned(context, argv),
  };
  return { worker, briefing };
}

function folderOf({ runtime, team }: Context, { cwd, isBaseFromHome }: StartRequest): string {
  if (cwd === undefined) return team.root;
  const path = resolve(runtime.cwd, cwd);
  // The worktree's plan then looks for it in the base.
  return isBaseFromHome && !existsSync(path) ? path : realFolder(runtime, cwd, "working folder");
}

/** A command worker at the team's root that has never run. */
export function blankWorker({ runtime, team }: Context, name: string): Worker {
  return {
    id: newId("w"),
    teamId: team.id,
    name,
    nameKey: nameKey(name),
    agent: COMMAND_HOST,
    role: null,
    model: null,
    cwd: team.root,
    profile: null,
    worktree: null,
    imported: false,
    forgotten: false,
    createdMs: runtime.now(),
    conversation: null,
    transcript: null,
    transcriptSeen: false,
    earlier: [],
    process: null,
    epoch: 0,
    activity: null,
    activityMs: null,
    owed: null,
    closer: null,
    leaseUntilMs: null,
    task: null,
    args: [],
    report: null,
  };
}

/** How to run the worker. `resumeFrom` is the transcript to reopen. */
export async function intentFor(context: Context, worker: Worker, resumeFrom: string | null): Promise<Intent> {
  const { runtime, config, ledger } = context;
  const { id, name, cwd, agent, model, conversation } = worker;
  const host = hostOf(agent);
  const launch = await host.launch({
    runtime: inProfile(withStableNode(runtime), worker),
    cwd,
    profileVariables: PROFILE_VARIABLES,
    stateDir: ledger.stateDir,
    daemonSocket: () => daemonSocketPath(runtime, ledger.stateDir),
    name,
    model,
    conversation,
    resumeFrom,
    args: [...configuredArgs(config, worker), ...worker.args],
  });
  const program = isAgent(agent) ? agentProgram(context, agent) : commandProgram(context, worker);
  const pane = { slot: workerSlot(worker.nameKey), workerId: id, title: name, placement: "tab", cwd } as const;
  const env = {
    ...launch.env,
    ...(worker.worktree && { INTERCOM_PORT: String(portOf(context, worker.worktree.path)) }),
  };
  return { ...pane, env, argv: [program, ...launch.args] };
}

function configuredArgs(config: Config, worker: Worker): readonly string[] {
  return isAgent(worker.agent) ? [...config.agents[worker.agent].args, ...roleArgs(config, worker)] : [];
}

function roleArgs(config: Config, { agent, role: name }: Worker): readonly string[] {
  const role = name === null ? undefined : config.roles[name];
  return role && isAgent(agent) && suits(config, role, agent) ? role.args : [];
}

export function agentProgram(context: Context, agent: Agent): string {
  const fix = hint`Install it, choose another with ${flag("worker start", "agent")}, or set agents.${agent}.program in your configuration.`;
  return requireProgram(context, context.config.agents[agent].program ?? agent, context.runtime.cwd, fix);
}

function commandProgram(context: Context, { id, cwd, args: [given = ""] }: Worker): string {
  // A relative path means what it meant at the last run.
  const program = (hasPath(context.runtime, given) && context.ledger.records.latestOf(id)?.argv[0]) || given;
  return requireProgram(context, program, cwd, "Check its spelling, or give its path.");
}

/** Where no role is configured, a role is only a label. */
function roleOf({ roles }: Config, name: string): Role | undefined {
  cleanLabel("role", name, LIMITS.nameCharacters);
  const known = Object.keys(roles);
  if (roles[name] || known.length === 0) return roles[name];
  throw new IntercomError("invalid_input", `There is no role "${name}".`, {
    hint: `Did you mean "${closest(name, known)}"? The roles are: ${known.join(", ")}.`,
  });
}

function modelOf(
  config: Config,
  agent: Worker["agent"],
  role: Role | undefined,
  asked: string | undefined,
): string | null {
  if (asked !== undefined) return checkedModel(agent, asked);
  if (!isAgent(agent)) return null;
  return (role && suits(config, role, agent) ? role.model : undefined) ?? config.agents[agent].model ?? null;
}

function checkedModel(agent: Worker["agent"], asked: string): string {
  if (!isAgent(agent)) {
    throw new IntercomError("invalid_input", "A command worker takes no model.", {
      hint: hint`Give ${flag("worker start", "model")} a model's name, together with an agent.`,
    });
  }
  const model = cleanLabel("model", asked, LIMITS.titleCharacters);
  // Looser than the rule for files, which may come with a cloned repository: some real names begin with `@`.
  if (!model.startsWith("-")) return model;
  throw new IntercomError("invalid_input", `"${model}" is a flag, not a model.`, {
    hint: hint`Give ${flag("worker start", "model")} a model's name.`,
  });
}

/** A role's model and arguments make sense only to the agent that they were written for. */
function suits(config: Config, role: Role, agent: Agent): boolean {
  return (role.agent ?? config.agent) === agent;
}

function assertArguments(argv: readonly string[]): void {
  if (!argv.some((argument) => argument.includes("\0"))) return;
  throw new IntercomError("invalid_input", "An argument holds a NUL character.", {
    hint: "No program can take one: remove it.",
  });
}

/**
 * A path is tried from the caller's folder first, as a shell would, and is stored as found, because a resume may come
 * from anywhere. One that stays relative belongs to the worker's own folder, which may be a worktree yet to be made.
 */
function withProgramPinned({ runtime }: Context, argv: readonly string[]): readonly string[] {
  const [program = "", ...args] = argv;
  const path = hasPath(runtime, program) && findProgram(runtime, program);
  return path ? [path, ...args] : argv;
}

/** A relative path is taken from `cwd` alone. */
function requireProgram({ runtime }: Context, program: string, cwd: string, fix: Hint | string): string {
  const onCallersPath = hasPath(runtime, program) ? undefined : findProgram(runtime, program);
  const path = onCallersPath ?? findProgram(runtime, program, cwd);
  if (path) return path;
  throw new IntercomError(
    "program_not_found",
    `The program "${shorten(program, 200)}" was not found, or can't be run.`,
    { hint: fix },
  );
}
