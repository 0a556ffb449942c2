// What a start may need of an earlier worker on another machine.

import { withoutHooks } from "../git/git.ts";
import { commitOf } from "../git/repository.ts";
import { workerSlot } from "../ledger/records.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { Context } from "../team/context.ts";
import { findWorker, nameKey, workerOf } from "../team/names.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import { stateOf } from "../worker/state.ts";
import { askMachines, SLOW_MACHINE_MS } from "./around.ts";
import { callAbout } from "./call.ts";
import { closeRemote } from "./close.ts";
import { fetchCommit } from "./commits.ts";
import { assertAnswers } from "./sync.ts";

/** As at home, a worker whose program has ended gives its name up. Its last screen is saved. */
export async function freeName(context: Context, name: string): Promise<void> {
  const { ledger, runtime, team } = context;
  const run = ledger.records.inSlot(team.id, workerSlot(nameKey(name)));
  if (!run?.remote || run.remote.machine === VIA_HOME || run.stage !== "submitted" || run.inFlight) return;
  const current = await askMachines(context, { about: workerOf(context, run), limitMs: SLOW_MACHINE_MS });
  const worker = current(workerOf(context, run));
  const { state } = stateOf(runtime, worker, ledger.records.reread(run), undefined);
  if (state === "exited" || state === "lost")
    await closeRemote(context, worker, { timeoutMs: 0, noHandoff: false, ignore: [] });
}

/** If the base names such a worker, and no commit here, this fetches that worker's last commit and returns its id. */
export async function baseFromAfar(context: Context, base: string): Promise<string> {
  const named = findWorker(context, base);
  if (!named?.remote || !worktreeOf(named)) return base;
  if (await commitOf(withoutHooks(context.runtime), context.team.root, base).catch(() => undefined)) return base;
  await assertAnswers(context, named);
  const { head } = await callAbout(context, named, "heads", { worker: named.id });
  if (head === null) return base;
  await fetchCommit(context, named, head);
  return head;
}
