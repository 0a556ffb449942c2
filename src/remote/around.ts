// What an operation does about the team's other machines. With none, it costs a query, and loads nothing more.

import { elapsedSince } from "../base/clock.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Receipt } from "../mail/send.ts";
import { requireMessage } from "../mail/view.ts";
import type { Context } from "../team/context.ts";
import { Follower } from "./follower.ts";
import type { Asking } from "./sync.ts";

/** A `limitMs` for a result that depends on the answer, so that a slow machine is not taken for an absent one. */
export const SLOW_MACHINE_MS = 10_000;

/**
 * Asks the team's machines, all at once and each for at most `limitMs`. It returns a function that gives a worker as
 * it must be shown: unknown, if its machine has not answered in that time.
 */
export async function askMachines(context: Context, asking: Asking = {}): Promise<(worker: Worker) => Worker> {
  if (!context.ledger.machines.any(context.team.id)) return (worker) => worker;
  return (await import("./sync.ts")).askEachMachine(context, asking);
}

/** Runs `work` while following the machines. It first waits up to `catchUpMs` for their news. */
export async function followingMachines<T>(context: Context, catchUpMs: number, work: () => Promise<T>): Promise<T> {
  const follower = new Follower(context);
  context.onLook = follower.offer;
  try {
    if (catchUpMs > 0) await follower.catchUp(catchUpMs);
    return await work();
  } finally {
    await follower.stop();
  }
}

/** Runs `work`, and then pushes the mail that it has stored for other machines, whether or not it has failed. */
export async function pushingMail<T>(
  context: Context,
  { withBacklog }: { withBacklog: boolean },
  work: () => Promise<T>,
): Promise<T> {
  const { ledger, team } = context;
  const lastId = ledger.messages.lastId();
  try {
    return await work();
  } finally {
    let isDue = false;
    ifLedgerAllows(() => {
      isDue = ledger.machines.any(team.id);
    });
    if (isDue) {
      const { pushMail, pushBacklog } = await import("./sync.ts");
      await pushMail(context, lastId);
      if (withBacklog) await pushBacklog(context);
    }
  }
}

/** Pushes mail that has just been stored. The receipt of a message that is still here says why. */
export async function pushed(context: Context, receipts: readonly Receipt[]): Promise<readonly Receipt[]> {
  const { ledger, team } = context;
  if (receipts.every(({ to }) => to === COORDINATOR) || !ledger.machines.any(team.id)) return receipts;
  const messages = receipts.map(({ id }) => requireMessage(context, id));
  const theirs = messages.filter(({ recipient }) => ledger.workers.find(recipient)?.remote).map(({ id }) => id);
  if (theirs.length === 0) return receipts;
  const reasons = await (await import("./sync.ts")).pushMail(context, Math.min(...theirs) - 1);
  return receipts.map((receipt, index) => {
    const waiting = reasons.get(messages[index]?.id ?? 0);
    return waiting ? { ...receipt, waiting } : receipt;
  });
}

/** Whether the caller has mail, and every machine has answered within the last second. */
export function hasJustPulledMail(context: Context): boolean {
  const { ledger, runtime, team } = context;
  if (!ledger.machines.any(team.id) || !ledger.messages.anyQueuedFor(team.id, context.party)) return false;
  return ledger.machines.withOpenWorkers(team.id).every(({ heard }) => heard && elapsedSince(runtime, heard) < 1000);
}
