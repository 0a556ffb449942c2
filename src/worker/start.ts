import { IntercomError } from "../base/errors.ts";
import { shellWord } from "../base/text.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { type OwnedRecord, workerSlot } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { archive } from "../lifecycle/archive.ts";
import { describe } from "../lifecycle/fate.ts";
import { assertNotFenced, type Slot, withSlot } from "../lifecycle/fence.ts";
import { continueOpen, openOwned, preflight, saveIntent } from "../lifecycle/open.ts";
import { assertNotClosing, fateForRetiring } from "../lifecycle/retire.ts";
import { store } from "../mail/post.ts";
import type { Context } from "../team/context.ts";
import { claimSeat, requireTerminal } from "../team/seat.ts";
import { awaitArrival, type Started } from "./arrival.ts";
import { saveLastScreenIfNeeded } from "./handoff.ts";
import { intentFor, planWorker, type StartRequest } from "./plan.ts";

/** Starts a worker in a tab of its name. Given again after a conflict, it finishes that start instead. */
export async function startWorker(context: Context, request: StartRequest): Promise<Started> {
  const { ledger } = context;
  const { worker, briefing } = planWorker(context, request);
  const intent = intentFor(context, worker, null);
  const caller = requireTerminal(context, "start a worker");
  await claimSeat(context);
  return withSlot(context, slotOf(worker), async (existing) => {
    if (existing) assertNotFenced(existing);
    if (existing?.stage === "attach_pending")
      return awaitArrival(context, await continueOpen(context, existing, caller));
    if (existing) await retireOrRefuse(context, existing);
    await preflight(context, intent, caller);
    const sender = context.party;
    const record = ledger.durably(() => {
      assertRoom(context);
      ledger.workers.insert(worker);
      if (briefing !== null) store(context, { sender, recipient: worker.id, kind: "task", text: briefing });
      return saveIntent(context, intent, caller);
    });
    try {
      return await awaitArrival(context, await openOwned(context, record));
    } catch (error) {
      ifLedgerAllows(() => dropIfNeverRan(context, record));
      throw error;
    }
  });
}

export function slotOf(worker: Worker): Slot {
  return { slot: workerSlot(worker.nameKey), subject: worker.name };
}

/** Frees the name of a worker that has gone, with its pane. */
export async function retireOrRefuse(context: Context, record: OwnedRecord): Promise<void> {
  assertNotClosing(record);
  if ((await fateForRetiring(context, record)).kind === "running") {
    throw new IntercomError("name_taken", `${describe(record)} is already running.`, {
      hint: `Choose another name, give it more work with \`intercom send ${shellWord(record.title)} <text>\`, or close it first.`,
    });
  }
  await saveLastScreenIfNeeded(context, record);
  archive(context, record, "retired");
}

/** Called in the transaction that saves the intent, so that starts made together can't pass the cap. */
export function assertRoom({ config: { maxWorkers }, ledger, team }: Context): void {
  if (maxWorkers === null || ledger.workers.open(team.id).length < maxWorkers) return;
  throw new IntercomError("not_allowed", `The team already has its cap of ${maxWorkers} open workers.`, {
    hint: "Close one, or raise maxWorkers in the configuration.",
  });
}

/** A worker that core refused to run would only hide an older one of its name. Its archived intent stays. */
function dropIfNeverRan({ ledger, team }: Context, record: OwnedRecord): void {
  if (ledger.records.reread(record).ending !== "refused") return;
  ledger.transaction(() => {
    ledger.messages.remove("teamId = ? AND recipient = ? AND state = 'queued'", team.id, record.workerId);
    ledger.workers.remove("id = ?", record.workerId);
  });
}
