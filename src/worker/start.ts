import type { TerminalRun } from "../ledger/records.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { continueOpen, type Intent, openOwned, preflight, saveIntent } from "../lifecycle/open.ts";
import { store } from "../mail/post.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireAnchor } from "../team/coordinator.ts";
import { awaitArrival, type Started } from "./arrival.ts";
import { intentFor, type Plan, planWorker, type StartRequest } from "./plan.ts";
import { assertSameStart } from "./same-start.ts";
import { assertNotReserved, assertRoom, retireOrRefuse, slotOf } from "./slot.ts";
import { endWorktreeStep, isUnfinishedStart } from "./worktree-step.ts";

/**
 * Starts a worker in a tab of its name. Given again after a conflict or a crash, it finishes that start instead.
 * `onPlaced` is called once its tab exists, before the waits for the app and for its agent.
 */
export async function startWorker(context: Context, request: StartRequest, onPlaced?: () => void): Promise<Started> {
  const plan = planWorker(context, request);
  if (!request.alongside) assertNotReserved(context, plan.worker);
  const intent = { ...(await intentFor(context, plan.worker, null)), id: request.ids?.run };
  const caller = requireAnchor(context, "start a worker");
  await claimCoordinator(context);
  return withSlot(context, slotOf(plan.worker), async (existing) => {
    if (existing) assertNotFenced(existing);
    if (existing?.stage === "attach_pending") {
      assertSameStart(context, existing, plan, request.worktree ?? false);
      const { record, ended } = await continueOpen(context, existing, caller, onPlaced);
      return { ...(await awaitArrival(context, record)), ...(ended && { alreadyEnded: true }) };
    }
    if (existing) await retireOrRefuse(context, existing);
    await preflight(context, intent, caller);
    const begun = unfinishedStart(context, plan.worker);
    if (begun) {
      const { continueWorktree } = await import("./worktree.ts");
      const { worker, warnings } = await continueWorktree(context, begun, plan, request);
      const placed = await openOwned(context, await saveFirstRun(context, worker, caller), onPlaced);
      return awaitArrival(context, placed, warnings);
    }
    try {
      const { record, warnings } = request.worktree
        ? await saveWithWorktree(context, plan, request, caller)
        : { record: saveWithIntent(context, plan, request, intent, caller), warnings: [] };
      const placed = await openOwned(context, record, onPlaced);
      return await awaitArrival(context, placed, warnings);
    } catch (error) {
      // Tidying up must not hide why the start failed.
      await dropIfNeverRan(context, plan.worker.id).catch(() => undefined);
      throw error;
    }
  });
}

/** The worker that an earlier start of this name saved, if that start stopped while it made the worktree. */
function unfinishedStart(context: Context, { teamId, nameKey }: Worker): Worker | undefined {
  const latest = context.ledger.workers.named(teamId, nameKey);
  return latest && isUnfinishedStart(context, latest) ? latest : undefined;
}

function saveWithIntent(
  context: Context,
  plan: Plan,
  request: StartRequest,
  intent: Intent,
  caller: TerminalRef,
): TerminalRun {
  return context.ledger.durably(() => {
    saveWorker(context, plan, request);
    return saveIntent(context, intent, caller);
  });
}

async function saveWithWorktree(
  context: Context,
  { worker: planned, briefing }: Plan,
  request: StartRequest,
  caller: TerminalRef,
): Promise<{ record: TerminalRun; warnings: string[] }> {
  const { giveWorktree } = await import("./worktree.ts");
  const { worker, warnings } = await giveWorktree(context, planned, request, (worker) =>
    saveWorker(context, { worker, briefing }, request),
  );
  return { record: await saveFirstRun(context, worker, caller, request.ids?.run), warnings };
}

/** The worktree's step ends as the run begins, so at every moment the ledger shows the start as unfinished. */
async function saveFirstRun(context: Context, worker: Worker, caller: TerminalRef, id?: string): Promise<TerminalRun> {
  const intent = { ...(await intentFor(context, worker, null)), id };
  // Making the worktree may have taken minutes.
  await preflight(context, intent, caller);
  return context.ledger.durably(() => {
    assertRoom(context);
    endWorktreeStep(context, worker);
    return saveIntent(context, intent, caller);
  });
}

export function saveWorker(context: Context, { worker, briefing }: Plan, { alongside }: StartRequest): void {
  const { ledger, team, party: sender } = context;
  ledger.durably(() => {
    assertRoom(context);
    ledger.teams.ensure(team);
    ledger.workers.insert(worker);
    if (briefing !== null) store(context, { sender, recipient: worker.id, kind: "task", text: briefing });
    alongside?.(worker);
  });
}

/**
 * Deletes a worker that never ran, which would otherwise hide an older one of the same name. Its archived record stays.
 * If its worktree can't be removed, the worker stays too, so that `forget` can find that worktree.
 */
export async function dropIfNeverRan(context: Context, workerId: string): Promise<void> {
  const { ledger, team } = context;
  const record = ledger.records.latestOf(workerId);
  const worker = ledger.workers.find(workerId);
  if (worker === undefined || (record && record.ending !== "refused")) return;
  if (worker.worktree) {
    const { takeBackWorktree } = await import("./worktree.ts");
    if (!(await takeBackWorktree(context, worker, worker.worktree))) return;
  }
  ledger.transaction(() => {
    ledger.messages.remove("teamId = ? AND recipient = ? AND state = 'queued'", team.id, workerId);
    ledger.workers.remove("id = ?", workerId);
  });
}
