import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { AGENTS } from "../config/agents.ts";
import type { Worker } from "../ledger/workers.ts";
import { autoOpenMonitor } from "../monitor/monitor.ts";
import { showWorker } from "../status/status.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinatorIfPlaced } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import { findWorker, requireWorker } from "../team/names.ts";
import { eachTarget } from "../team/targets.ts";
import type { Started } from "../worker/arrival.ts";
import { type ClosedWorker, closeWorker, DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import { forgetWorker } from "../worker/forget.ts";
import { assertOldSessionsEnded, lostWorkers, resumeWorker } from "../worker/resume.ts";
import { interruptWorker, readWorker } from "../worker/screen.ts";
import { startWorker } from "../worker/start.ts";
import { closeOverrides, defineOperation, flag, flagsSet, list, optionalText, seconds } from "./operation.ts";
import { renderClosed, renderDetails, renderForgotten, renderResumed, renderStarted } from "./render/worker.ts";

const named = z.strictObject({ name: z.string() });

export const workerStart = defineOperation({
  name: "worker start",
  access: "lead",
  effect: "acts",
  input: z.strictObject({
    name: z.string(),
    agent: z.optional(z.enum(AGENTS)),
    role: optionalText,
    model: optionalText,
    task: optionalText,
    cwd: optionalText,
    worktree: flag,
    base: optionalText,
    argv: list,
  }),
  audit: ({ name }) => ({ subject: name }),
  run: async (context, request): Promise<Started> => {
    const isFirst = context.config.monitor.autoOpen && context.ledger.workers.open(context.team.id).length === 0;
    const started = await startWorker(context, request);
    return isFirst ? { ...started, warnings: [...started.warnings, ...(await autoOpenMonitor(context))] } : started;
  },
  render: (started) => renderStarted("Started", started),
});

export const workerClose = defineOperation({
  name: "worker close",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ names: list, all: flag, timeout: seconds, noHandoff: flag, ignore: list }),
  run: async (context, { timeout = DEFAULT_TIMEOUT_S, noHandoff = false, ignore = [], ...which }) => {
    const names = await chosen(which, async () => context.ledger.workers.open(context.team.id));
    const overrides = closeOverrides({ noHandoff, ignore });
    const close = (fork: Context, worker: Worker): Promise<ClosedWorker> =>
      closeWorker(fork, worker, { timeoutMs: timeout * 1000, noHandoff, ignore });
    return { workers: await onEach(context, { action: "worker close", names, overrides }, close, renderClosed) };
  },
  render: ({ workers }) => workers.map(renderClosed).join("\n") || "No worker is open.",
});

export const workerResume = defineOperation({
  name: "worker resume",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ names: list, all: flag, yes: flag }),
  run: async (context, { yes, ...which }) => {
    const names = await chosen(which, () => lostWorkers(context));
    if (!yes) assertOldSessionsEnded(names.flatMap((name) => findWorker(context, name) ?? []));
    const overrides = flagsSet({ "--yes": yes });
    return {
      workers: await onEach(context, { action: "worker resume", names, overrides }, resumeWorker, renderResumed),
    };
  },
  render: ({ workers }) => workers.map(renderResumed).join("\n") || "No worker is lost.",
});

export const workerShow = defineOperation({
  name: "worker show",
  access: "anyone",
  effect: "reads",
  input: named,
  run: (context, { name }) => showWorker(context, requireWorker(context, name)),
  render: renderDetails,
});

export const workerRead = defineOperation({
  name: "worker read",
  access: "lead",
  effect: "reads",
  input: z.strictObject({ name: z.string(), lines: z.optional(z.int().check(z.minimum(0), z.maximum(10_000))) }),
  run: (context, { name, lines = 0 }) => readWorker(context, requireWorker(context, name), lines),
  render: ({ text }) => text || "(Its screen is empty.)",
});

export const workerInterrupt = defineOperation({
  name: "worker interrupt",
  access: "lead",
  effect: "acts",
  input: named,
  audit: ({ name }) => ({ subject: name }),
  run: (context, { name }) => interruptWorker(context, requireWorker(context, name)),
  render: ({ terminal, key, outcome }) => `Pressed ${key} in ${terminal}. Core reports: ${outcome}.`,
});

export const workerForget = defineOperation({
  name: "worker forget",
  access: "lead",
  effect: "acts",
  input: named,
  audit: ({ name }) => ({ subject: name }),
  run: (context, { name }) => forgetWorker(context, requireWorker(context, name)),
  render: renderForgotten,
});

async function chosen(
  { names = [], all = false }: { readonly names?: readonly string[] | undefined; readonly all?: boolean | undefined },
  everyone: () => Promise<Worker[]>,
): Promise<readonly string[]> {
  if (all === names.length > 0) {
    throw new IntercomError("usage", all ? "Both names and --all were given." : "No worker was named.", {
      hint: "Give one or more names, or --all.",
    });
  }
  return all ? (await everyone()).map(({ id }) => id) : names;
}

/** Each worker gets its own outcome and its own line in the log. */
async function onEach<Result>(
  context: Context,
  {
    action,
    names,
    overrides,
  }: { readonly action: string; readonly names: readonly string[]; readonly overrides: readonly string[] },
  work: (context: Context, worker: Worker) => Promise<Result>,
  render: (result: Result) => string,
): Promise<Result[]> {
  const asked = names.map((given) => {
    const worker = findWorker(context, given);
    return { name: worker?.name ?? given, worker };
  });
  // A worker that is named twice would wait for its own lock, and fail as busy.
  const targets = [...new Map(asked.map((target) => [target.worker?.id ?? target.name, target])).values()];
  if (targets.some(({ worker }) => worker)) await claimCoordinatorIfPlaced(context);
  return eachTarget(
    context,
    targets,
    (fork, { name, worker }) =>
      logged(fork, { action, subject: name, workerId: worker?.id, overrides }, async () =>
        work(fork, worker ?? requireWorker(fork, name)),
      ),
    render,
  );
}
