import * as z from "zod/mini";
import { flag, hint } from "../base/next-step.ts";
import { assertOldSessionsEnded } from "../compat/resume.ts";
import { AGENTS } from "../hosts/registry.ts";
import type { Worker } from "../ledger/workers.ts";
import {
  closeAnywhere,
  forgetAnywhere,
  interruptAnywhere,
  readAnywhere,
  resumeAnywhere,
  startAnywhere,
} from "../remote/anywhere.ts";
import { askMachines } from "../remote/around.ts";
import { showWorker } from "../status/status.ts";
import type { Context } from "../team/context.ts";
import { ownWorkers } from "../team/home.ts";
import { findWorker, requireWorker } from "../team/names.ts";
import { type ClosedWorker, DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import { NO_KEY } from "../worker/interrupt.ts";
import { IGNORE_FLAG, ON_FLAG } from "./command.ts";
import { chosenWorkers, onEachWorker } from "./each-worker.ts";
import { list, onOff, optionalText, seconds, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { overridesOf } from "./overrides.ts";
import { renderClosed } from "./render/close.ts";
import { renderForgotten } from "./render/forget.ts";
import { renderDetails, renderResumed, renderStarted } from "./render/worker.ts";
import { ONE_LOOK_MS } from "./run.ts";

export const workerStart: Operation<"startWorker"> = {
  name: "worker start",
  access: "lead",
  effect: "acts",
  input: {
    name: text,
    agent: z.optional(z.enum(AGENTS)),
    role: optionalText,
    model: optionalText,
    task: optionalText,
    cwd: optionalText,
    worktree: onOff,
    base: optionalText,
    on: optionalText,
    argv: list,
  },
  audit: ({ name }) => ({ subject: name }),
  run: async (context, request) => {
    const isFirst = context.config.monitor.autoOpen && context.ledger.workers.open(context.team.id).length === 0;
    const started = await startAnywhere(context, request);
    if (!isFirst) return started;
    const { autoOpenMonitor } = await import("../monitor/monitor.ts");
    return { ...started, warnings: [...started.warnings, ...(await autoOpenMonitor(context))] };
  },
  render: (started, reader) => renderStarted("Started", started, reader),
  command: {
    usage: "<name> [options] [-- ARGV...]",
    summary: "start a worker in a new tab",
    description:
      "Start a worker in a new tab that has its name. ARGV is the program to run or, with --agent, extra arguments.",
    fields: {
      name: "<name>",
      argv: "[argv...]",
      agent: { value: "agent", help: `one of ${AGENTS.join(", ")}` },
      role: { value: "role", help: "a role from the configuration" },
      model: { value: "model", help: "the agent's model" },
      task: { value: "text", help: "its first task, or - for standard input" },
      cwd: { value: "folder", help: "its working folder (default: the team's root)" },
      worktree: { help: "give it a git worktree and branch of its own" },
      base: { value: "commit", help: "the commit or worker that the worktree starts from (default: HEAD)" },
      on: ON_FLAG,
    },
    stdin: { field: "task", what: "task" },
    strayArgumentHint: hint`Give a task with ${flag("worker start", "task")}, and put -- before a program or its arguments.`,
  },
  tool: {
    name: "intercom_create_worker",
    description: "Start an agent in a new tab, with a task.",
    fields: {
      name: "Its address and its tab's name",
      task: "All that it needs: it sees nothing of your conversation",
      agent: true,
      role: "A configured role",
      model: true,
      cwd: "The team's root by default",
      worktree: "Give it its own git worktree and branch",
      base: "Commit or worker to branch from",
      on: "A machine",
    },
  },
};

export const workerClose: Operation<"closeWorkers"> = {
  name: "worker close",
  access: "lead",
  effect: "acts",
  input: { names: list, all: onOff, timeout: seconds, noHandoff: onOff, ignore: list },
  run: async (context, { timeout = DEFAULT_TIMEOUT_S, noHandoff = false, ignore = [], ...which }) => {
    const action = "worker close";
    const names = await chosenWorkers(action, which, async () => ownWorkers(context));
    const overrides = overridesOf({ noHandoff, ignore });
    const close = (fork: Context, worker: Worker): Promise<ClosedWorker> =>
      closeAnywhere(fork, worker, { timeoutMs: timeout * 1000, noHandoff, ignore });
    return { workers: await onEachWorker(context, { action, names, overrides }, close, renderClosed) };
  },
  render: ({ workers }) => workers.map(renderClosed).join("\n") || "No worker is open.",
  command: {
    description: "close workers once their handoffs are saved",
    fields: {
      names: "[name...]",
      all: { help: "every open worker" },
      timeout: { value: "seconds", help: `how long to wait for the handoff (default: ${DEFAULT_TIMEOUT_S})` },
      noHandoff: { help: "for a hung worker: save its last screen instead" },
      ignore: IGNORE_FLAG,
    },
  },
  tool: {
    name: "intercom_close_worker",
    description: "Close workers once they have saved a handoff. Returns at once: outcomes arrive as mail.",
    destructive: true,
    fields: {
      names: () => z.array(text).check(z.minLength(1)),
      timeout: `Seconds for each handoff, ${DEFAULT_TIMEOUT_S} by default`,
      noHandoff: "Only for a hung worker: keeps just its last screen",
    },
    run: (call, input) => call.closings.begin(input),
  },
};

export const workerResume: Operation<"resumeWorkers"> = {
  name: "worker resume",
  access: "lead",
  effect: "acts",
  input: { names: list, all: onOff, yes: onOff },
  run: async (context, { yes, ...which }) => {
    const { lostWorkers } = await import("../worker/resume.ts");
    const action = "worker resume";
    const names = await chosenWorkers(action, which, async () => {
      await askMachines(context, { limitMs: ONE_LOOK_MS });
      return lostWorkers(context);
    });
    if (!yes) assertOldSessionsEnded(names.flatMap((name) => findWorker(context, name) ?? []));
    const overrides = overridesOf({ yes });
    return { workers: await onEachWorker(context, { action, names, overrides }, resumeAnywhere, renderResumed) };
  },
  render: ({ workers }, reader) =>
    workers.map((resumed) => renderResumed(resumed, reader)).join("\n") || "No worker is lost.",
  command: {
    description: "reopen workers in their own conversations",
    fields: {
      names: "[name...]",
      all: { help: "every worker that a reboot has ended" },
      yes: { help: "confirm that an imported worker's old session has ended" },
    },
    confirm: { question: "Has it ended?", confirmed: (input) => ({ ...input, yes: true }) },
  },
  tool: {
    name: "intercom_resume_worker",
    description: "Reopen closed or dead workers in their own conversations.",
    fields: {
      names: true,
      all: "Every worker lost in a reboot, in place of names",
      yes: "Only once the user confirms that an imported worker's old session has ended",
    },
  },
};

export const workerShow: Operation<"showWorker"> = {
  name: "worker show",
  access: "anyone",
  effect: "reads",
  input: { name: text },
  run: (context, { name }) => showWorker(context, requireWorker(context, name)),
  render: renderDetails,
  command: { description: "show one worker's task, report, handoff and recent mail", fields: { name: "<name>" } },
};

export const workerRead: Operation<"readWorker"> = {
  name: "worker read",
  access: "lead",
  effect: "reads",
  input: { name: text, lines: z.optional(z.int().check(z.minimum(0), z.maximum(10_000))) },
  run: (context, { name, lines = 0 }) => readAnywhere(context, requireWorker(context, name), lines),
  render: ({ text }) => text || "(Its screen is empty.)",
  command: {
    description: "print a worker's screen",
    fields: {
      name: "<name>",
      lines: { value: "count", help: "lines of history to add; core scrolls a full-screen agent to read them" },
    },
  },
};

export const workerInterrupt: Operation<"interruptWorker"> = {
  name: "worker interrupt",
  access: "lead",
  effect: "acts",
  input: { name: text },
  audit: ({ name }) => ({ subject: name }),
  run: (context, { name }) => interruptAnywhere(context, requireWorker(context, name)),
  render: ({ terminal, key, outcome }) =>
    `${key === NO_KEY ? "Asked its adapter to stop the run" : `Pressed ${key}`} in ${terminal}. Core reports: ${outcome}.`,
  command: { description: "stop a worker's turn, as its interrupt key does", fields: { name: "<name>" } },
};

export const workerForget: Operation<"forgetWorker"> = {
  name: "worker forget",
  access: "lead",
  effect: "acts",
  input: { name: optionalText, names: list, all: onOff },
  run: async (context, { name, names: more = [], all }) => {
    const { closedWorkers } = await import("../worker/forget.ts");
    const action = "worker forget";
    const given = name === undefined ? more : [name, ...more];
    const names = await chosenWorkers(action, { names: given, all }, async () => closedWorkers(context));
    const request = { action, names, overrides: [], housekeeping: true } as const;
    const workers = await onEachWorker(context, request, forgetAnywhere, renderForgotten);
    return name !== undefined && more.length === 0 && workers[0] ? workers[0] : { workers };
  },
  render: (result, reader) =>
    ("workers" in result ? result.workers : [result]).map((each) => renderForgotten(each, reader)).join("\n") ||
    "No worker is closed.",
  command: {
    usage: "<name...> | --all",
    description: "take closed workers off the team, and remove their worktrees if no work would be lost",
    fields: { name: "[name]", names: "[more...]", all: { help: "every closed worker" } },
  },
};
