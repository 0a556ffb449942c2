import * as z from "zod/mini";
import type { AddTasksResult } from "../api.ts";
import { withLookout } from "../attention/lookout.ts";
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { hint } from "../base/next-step.ts";
import { AGENTS } from "../hosts/registry.ts";
import type { Task } from "../ledger/tasks.ts";
import { whileWatchingCore } from "../mail/waiting.ts";
import type { NewTask, PlanOptions } from "../tasks/add.ts";
import { isDriven } from "../tasks/lock.ts";
import { requireTask } from "../tasks/names.ts";
import { showTask, showTasks, type TaskStatus, viewTask } from "../tasks/view.ts";
import type { Context } from "../team/context.ts";
import { isCoordinatorAgent } from "../team/coordinator.ts";
import { ON_FLAG } from "./command.ts";
import { commitId, list, onOff, optionalText, seconds, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderAdded, renderBoard, renderDecided, renderRan, renderTaskDetails } from "./render/tasks.ts";
import { FIRST_LOOK_MS } from "./run.ts";
import { customTool, described } from "./tool.ts";

const agent = z.optional(z.enum(AGENTS));
const planned = {
  name: text,
  task: text,
  after: list,
  agent,
  role: optionalText,
  model: optionalText,
  code: onOff,
  on: optionalText,
};

export const taskAdd: Operation<"addTask"> = {
  name: "task add",
  access: "lead",
  effect: "acts",
  input: {
    name: text,
    text,
    after: list,
    agent,
    role: optionalText,
    model: optionalText,
    noCode: onOff,
    on: optionalText,
    argv: list,
  },
  audit: ({ name }) => ({ subject: name }),
  run: (context, { text: task, noCode, ...rest }) =>
    add(context, [{ ...rest, task, code: !noCode }], { repeatable: false, place: (_index, _key, fault) => fault }),
  render: renderAdded,
  command: {
    usage: "<name> <text> [options] [-- ARGV...]",
    summary: "add a task to the board",
    description:
      "Add a task: one worker, one branch and one merge. ARGV is the program to run or, with --agent, extra arguments.",
    fields: {
      name: "<name>",
      text: "<text>",
      argv: "[argv...]",
      after: { value: "tasks", help: "the tasks that must be finished first, joined by commas" },
      agent: { value: "agent", help: `one of ${AGENTS.join(", ")}` },
      role: { value: "role", help: "a role from the configuration" },
      model: { value: "model", help: "the agent's model" },
      noCode: { help: "it changes no code: it gets no branch, and is done once its worker reports" },
      on: ON_FLAG,
    },
    stdin: { field: "text", what: "task", maxBytes: LIMITS.taskBytes },
    strayArgumentHint: hint`Put the task's text in quotes, and put -- before a program or its arguments.`,
  },
};

export const tasksAdd: Operation<"addTasks"> = {
  name: "task add",
  access: "lead",
  effect: "acts",
  input: { tasks: z.readonly(z.array(z.strictObject({ ...planned, argv: list }))) },
  audit: ({ tasks }) => ({ subject: tasks.map(({ name }) => name).join(", ") }),
  run: (context, { tasks }) =>
    add(context, tasks, {
      repeatable: true,
      place: (index, key, fault) => fault.with({ message: `tasks[${index}].${key}: ${fault.message}` }),
    }),
  render: renderAdded,
  command: null,
  tool: customTool({
    name: "intercom_add_tasks",
    description:
      "Hand over a plan. Each task gets a worker, and is checked, reviewed and merged as configured. End your turn: a question, a hold or the plan's end wakes you.",
    ownFields: () => ({
      tasks: z.array(
        z.strictObject({
          ...planned,
          task: described(text, "All that its worker needs"),
          after: described(list, "Tasks to finish first"),
          code: described(onOff, "false if it changes no file"),
        }),
      ),
    }),
    run: (call, { tasks }) => call.runAndRender(tasksAdd, { tasks }),
  }),
};

export const taskList: Operation<"listTasks"> = {
  name: "task list",
  access: "anyone",
  effect: "reads",
  readsLedgerOnly: true,
  machinesMs: FIRST_LOOK_MS,
  input: {},
  run: async (context) => showTasks(context, context.ledger.tasks.ofTeam(context.team.id)),
  render: renderBoard,
  command: { description: "list the tasks, with their states and holds", fields: {} },
};

export const taskShow: Operation<"showTask"> = {
  name: "task show",
  access: "anyone",
  effect: "reads",
  readsLedgerOnly: true,
  machinesMs: FIRST_LOOK_MS,
  input: { name: text },
  run: async (context, { name }) => showTask(context, requireTask(context, name)),
  render: renderTaskDetails,
  command: { description: "show a task's record: its commits, checks and verdicts", fields: { name: "<name>" } },
};

const decision = {
  access: "lead",
  effect: "acts",
  audit: ({ name }: { name: string }) => ({ subject: name }),
} as const;

export const taskApprove: Operation<"approveTask"> = {
  ...decision,
  name: "task approve",
  input: { name: text, head: commitId },
  run: (context, { name, head }) => decided(context, ({ approveTask }) => approveTask(context, name, head)),
  render: (task, reader) => renderDecided("Approved", task, reader),
  command: {
    description: "let a task's commit be merged: the one that you were last shown",
    fields: { name: "<name>", head: { value: "commit", help: "approve this commit, and refuse any other" } },
  },
  tool: customTool({
    name: "intercom_decide_task",
    description: "Decide on a task: approve its merge, revise it with a text for its author, retry a hold, or drop it.",
    ownFields: () => ({ name: text, decision: z.enum(["approve", "revise", "retry", "drop"]), text: optionalText }),
    run: (call, { name, decision, text = "" }) => {
      if (decision === "revise") return call.runAndRender(taskRevise, { name, text });
      if (text.trim() !== "") {
        throw new IntercomError("invalid_input", "Only revise takes a text.", { hint: "Leave it out, or use revise." });
      }
      return call.runAndRender({ approve: taskApprove, retry: taskRetry, drop: taskDrop }[decision], { name });
    },
    steps: {
      "task approve": ({ name }) => ({ name, decision: "approve" as const }),
      "task revise": ({ name, text }) => ({ name, decision: "revise" as const, text }),
      "task retry": (input) => ({ ...input, decision: "retry" as const }),
      "task drop": (input) => ({ ...input, decision: "drop" as const }),
    },
  }),
};

export const taskRevise: Operation<"reviseTask"> = {
  ...decision,
  name: "task revise",
  input: { name: text, text },
  run: (context, { name, text }) => decided(context, ({ reviseTask }) => reviseTask(context, name, text)),
  render: (task, reader) => renderDecided("Revised", task, reader),
  command: {
    description: "send a task back to its author, with more to do",
    fields: { name: "<name>", text: "<text>" },
    stdin: { field: "text", what: "revision", maxBytes: LIMITS.taskBytes },
  },
};

export const taskRetry: Operation<"retryTask"> = {
  ...decision,
  name: "task retry",
  input: { name: text },
  run: (context, { name }) => decided(context, ({ retryTask }) => retryTask(context, name)),
  render: (task, reader) => renderDecided("Ended the hold on", task, reader),
  command: { description: "end a task's hold, and take its step again", fields: { name: "<name>" } },
};

export const taskDrop: Operation<"dropTask"> = {
  ...decision,
  name: "task drop",
  input: { name: text },
  run: (context, { name }) => decided(context, ({ dropTask }) => dropTask(context, name)),
  render: (task, reader) => renderDecided("Dropped", task, reader),
  command: { description: "end a task without merging it; its work is kept", fields: { name: "<name>" } },
};

export const run: Operation<"run"> = {
  name: "run",
  access: "lead",
  effect: "acts",
  machinesMs: FIRST_LOOK_MS,
  input: { file: optionalText, auto: onOff, wait: onOff, timeout: seconds },
  audit: ({ file, auto }) => ({ subject: file, overrides: auto ? ["--auto"] : [] }),
  run: async (context, request) => {
    const { runTasks } = await import("../tasks/run.ts");
    return whileWatchingCore(context, () => withLookout(context, (look) => runTasks(context, request, look)));
  },
  render: renderRan,
  command: {
    summary: "take a plan's tasks all the way to merged work",
    description:
      "Add a team file's tasks, and drive all tasks until they are finished or all that is left needs someone.",
    fields: {
      file: "[file]",
      auto: { help: "merge what has passed without waiting for approval" },
      wait: { help: "stay when all that is left needs someone" },
      timeout: { value: "seconds", help: "how long to drive (default: no limit)" },
    },
    logsProgress: true,
  },
};

async function add(
  context: Context,
  plan: readonly NewTask[],
  options: PlanOptions,
): Promise<Omit<AddTasksResult, "root">> {
  const { tasks, added, warnings } = await (await import("../tasks/add.ts")).addPlan(context, plan, options);
  const names = added.map(({ name }) => name);
  return { ...showTasks(context, tasks), driven: willBeDriven(context), added: names, warnings };
}

async function decided(
  context: Context,
  decide: (decisions: typeof import("../tasks/decide.ts")) => Task,
): Promise<TaskStatus & { driven: boolean }> {
  const task = decide(await import("../tasks/decide.ts"));
  return { ...viewTask(context, task), driven: willBeDriven(context) };
}

/** The adapter of the coordinator's agent begins to drive as soon as there is a task. */
function willBeDriven(context: Context): boolean {
  return (isCoordinatorAgent(context) && !context.client.options.agent?.isOneShot) || isDriven(context);
}
