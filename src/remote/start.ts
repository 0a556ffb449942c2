// Starts a worker on another machine. That machine's Intercom does the work, and home saves what it has asked for.

import { hasCode } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { gitRuntime } from "../git/git.ts";
import { planWorktree } from "../git/plan-worktree.ts";
import type { Machine } from "../ledger/machines.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { RemoteStart } from "../ledger/remote.ts";
import type { Worker } from "../ledger/workers.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireAnchor } from "../team/coordinator.ts";
import { findWorker, workerOf } from "../team/names.ts";
import type { Started } from "../worker/arrival.ts";
import type { Plan, StartRequest } from "../worker/plan.ts";
import { planWorker } from "../worker/plan.ts";
import { assertSameStart } from "../worker/same-start.ts";
import { assertNotReserved, assertRoom, retireOrRefuse, slotOf } from "../worker/slot.ts";
import { saveWorker } from "../worker/start.ts";
import { machineOfWorker } from "./call.ts";
import { sendCommits, tipAtHome } from "./commits.ts";
import type { Place } from "./line.ts";
import { findPlace } from "./line.ts";
import { openRemote, saveRemoteIntent } from "./open.ts";
import { followRenames } from "./renames.ts";
import { assertRoomOn } from "./room.ts";

export async function startRemote(context: Context, request: StartRequest & { readonly on: string }): Promise<Started> {
  const { ledger } = context;
  const plan = planWorker(context, request);
  if (!request.alongside) assertNotReserved(context, plan.worker);
  const caller = requireAnchor(context, "start a worker");
  // This start saves the machine's new name over its old one, by which waiting tasks may still know it.
  await followRenames(context);
  const place = await placeOf(context, request.on);
  await claimCoordinator(context);

  return withSlot(context, slotOf(plan.worker), async (existing) => {
    if (existing) assertNotFenced(existing);
    if (existing?.remote && existing.stage === "attach_pending") {
      assertSameRemoteStart(context, existing, plan, request);
      return openRemote(context, existing, { greeting: "none" });
    }
    if (existing) await retireOrRefuse(context, existing);
    assertRoom(context);
    assertRoomOn(context, place);

    const { start, warnings } = await planStart(context, plan.worker, request);
    const machine = await reach(context, place, (each) =>
      sendCommits(context, each, [start.worktree?.base ?? null, start.worktree?.tip ?? null]),
    );
    const { id, name, heard, root } = machine;
    const remote = { machine: id, name, heard, trouble: null, start, serial: 0, seen: null };
    const worker = { ...plan.worker, cwd: root, remote };
    const run = ledger.durably(() => {
      assertRoomOn(context, place);
      saveWorker(context, { worker, briefing: plan.briefing }, request);
      return saveRemoteIntent(context, worker, caller);
    });
    const started = await openRemote(context, run, { greeting: "none" });
    return { ...started, warnings: [...warnings, ...started.warnings] };
  });
}

export async function placeOf(context: Context, name: string): Promise<Place> {
  const { config, ledger, team } = context;
  const core = await context.core();
  const known = ledger.machines.ofTeam(team.id);
  return findPlace(core, name, { settings: config.machines.get(name) ?? {}, root: team.root, known });
}

/** Makes a first call, and returns the machine's row. A machine that has lost its ledger gets a new one. */
async function reach(context: Context, place: Place, firstCall: (machine: Machine) => Promise<void>): Promise<Machine> {
  const { ledger, team } = context;
  const rowFor = (lost?: Machine): Machine =>
    ledger.transaction(() => {
      const latest = ledger.machines.latest(team.id, place.coreId, place.root);
      if (latest && latest.id !== lost?.id) return ledger.machines.update(latest, place);
      const blank = {
        tag: null,
        cursor: 0,
        counter: 0,
        mark: 0,
        roster: null,
        skewMs: 0,
        heard: null,
        missed: null,
        trouble: null,
      };
      const machine = { ...place, ...blank, id: newId("n"), teamId: team.id };
      ledger.machines.insert(machine);
      return machine;
    });
  // The machine's reply may show a new ledger, which needs a new row, or a clone that has a row under another path.
  for (let machine = rowFor(), tries = 3; ; ) {
    try {
      await firstCall(machine);
      return ledger.machines.find(machine.id) ?? machine;
    } catch (error) {
      if (!hasCode(error, "machine_changed") || --tries === 0) throw error;
      const known = ledger.machines.one("id = ? AND coreId = ?", String(error.details?.knownAs), place.coreId);
      if (!known && !error.details?.isAnotherLedger) throw error;
      machine = known ? ledger.machines.update(known, place) : rowFor(machine);
    }
  }
}

/** A base is a commit of this repository, and the target one of its branches. */
export async function planStart(
  context: Context,
  { name }: Worker,
  {
    cwd = null,
    worktree: wanted,
    base,
    target,
  }: Omit<StartRequest, "cwd"> & { readonly cwd?: string | null | undefined },
): Promise<{ start: RemoteStart; warnings: readonly string[] }> {
  if (!wanted) return { start: { cwd, worktree: null }, warnings: [] };
  const { root } = context.team;
  const request = { root, name, cwd: root, base, target, reserved: [] };
  const { worktree, warnings } = await planWorktree(gitRuntime(context), {
    ...request,
    findWorker: (named) => findWorker(context, named),
  });
  const planned = { base: worktree.base, target: worktree.target ?? null, tip: await tipAtHome(context, worktree) };
  return { start: { cwd, worktree: planned }, warnings };
}

/** Its program is already running as first asked. */
function assertSameRemoteStart(
  context: Context,
  run: TerminalRun,
  plan: Plan,
  { on, cwd = undefined, worktree }: StartRequest,
): void {
  const begun = workerOf(context, run);
  const { name, listedAs } = machineOfWorker(context, begun);
  const { start } = begun.remote ?? {};
  const isSamePlace =
    [name, listedAs].includes(on ?? "") && start?.cwd === (cwd ?? null) && !start.worktree === !worktree;
  // The machine may have chosen the model.
  const asked = { ...plan.worker, model: plan.worker.model ?? begun.model, cwd: isSamePlace ? begun.cwd : "" };
  assertSameStart(context, run, { ...plan, worker: asked }, false);
}
