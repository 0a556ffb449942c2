// What can be done to a worker wherever it runs. The code for other machines is loaded only for a worker on one.

import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import type { Started } from "../worker/arrival.ts";
import type { ClosedWorker } from "../worker/close/close.ts";
import { closeWorker } from "../worker/close/close.ts";
import type { WorkerCloseOptions } from "../worker/close/steps.ts";
import type { WorkerDiff } from "../worker/diff.ts";
import type { Forgotten } from "../worker/forget.ts";
import { interruptWorker } from "../worker/interrupt.ts";
import type { StartRequest } from "../worker/plan.ts";
import type { Purge } from "../worker/purge/purge.ts";
import type { Resumed, ResumeOptions } from "../worker/resume.ts";
import { readWorker } from "../worker/screen.ts";
import { assertListed } from "./room.ts";

export async function startAnywhere(context: Context, given: StartRequest, onPlaced?: () => void): Promise<Started> {
  const { on } = given;
  if (on !== undefined && context.client.options.agent && !given.alongside) assertListed(context, on);
  const request = context.ledger.machines.any(context.team.id) ? await withRemoteOnesSettled(context, given) : given;
  if (on === undefined) return (await import("../worker/start.ts")).startWorker(context, request, onPlaced);
  // Its tab is in another layout, so no other start needs to wait for it.
  onPlaced?.();
  const {
    conversationReopened: _reopened,
    note: _note,
    ...started
  }: Partial<Resumed> & Started = await (await import("./start.ts")).startRemote(context, { ...request, on });
  return started;
}

export async function resumeAnywhere(context: Context, worker: Worker, options: ResumeOptions = {}): Promise<Resumed> {
  if (!worker.remote) return (await import("../worker/resume.ts")).resumeWorker(context, worker, options);
  options.onPlaced?.();
  return (await import("./open.ts")).resumeRemote(context, worker, options);
}

export async function closeAnywhere(
  context: Context,
  worker: Worker,
  options: WorkerCloseOptions,
): Promise<ClosedWorker> {
  return worker.remote
    ? (await import("./close.ts")).closeRemote(context, worker, options)
    : closeWorker(context, worker, options);
}

export async function forgetAnywhere(context: Context, worker: Worker): Promise<Forgotten> {
  if (worker.remote) return (await import("./forget.ts")).forgetRemote(context, worker);
  return (await import("../worker/forget.ts")).forgetWorker(context, worker);
}

export async function purgeAnywhere(
  context: Context,
  worker: Worker,
  options: { dryRun: boolean; compact: boolean },
): Promise<Purge> {
  if (worker.remote) return (await import("./forget.ts")).purgeRemote(context, worker, options);
  const { listPurge, purgeWorker } = await import("../worker/purge/purge.ts");
  return (options.dryRun ? listPurge : purgeWorker)(context, worker, options.compact);
}

export async function diffAnywhere(context: Context, worker: Worker, withPatch: boolean): Promise<WorkerDiff> {
  if (worker.remote) return (await import("./inspect.ts")).diffRemote(context, worker, withPatch);
  return (await import("../worker/diff.ts")).diffWorker(context, worker, withPatch);
}

export async function readAnywhere(
  context: Context,
  worker: Worker,
  lines: number,
): Promise<{ terminal: string; text: string }> {
  return worker.remote
    ? (await import("./inspect.ts")).readRemote(context, worker, lines)
    : readWorker(context, worker, lines);
}

export async function interruptAnywhere(context: Context, worker: Worker): ReturnType<typeof interruptWorker> {
  return worker.remote
    ? (await import("./inspect.ts")).interruptRemote(context, worker)
    : interruptWorker(context, worker);
}

/** A start's name may belong to a worker that has ended on another machine, and its base may be such a worker. */
async function withRemoteOnesSettled(context: Context, request: StartRequest): Promise<StartRequest> {
  const { freeName, baseFromAfar } = await import("./predecessors.ts");
  await freeName(context, request.name);
  return {
    ...request,
    base: request.base && request.worktree ? await baseFromAfar(context, request.base) : request.base,
  };
}
