import { statusOf } from "../core-client/terminal.ts";
import { hostOf, isKnownHost } from "../hosts/registry.ts";
import type { Worker } from "../ledger/workers.ts";
import { excusing } from "../mail/owed.ts";
import { waitFor } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { interruptTopic } from "../team/scope.ts";
import { requireRunning } from "./screen.ts";

/** As long as core waits after a key. */
const STOP_WAIT_MS = 10_000;

/** The `key` of an interrupt that pressed none. */
export const NO_KEY = "none";

interface Interrupted {
  readonly key: string;
  readonly outcome: string;
}

/** Asks the agent to stop its turn. `outcome` is what core shows: Intercom does not check that the agent stopped. */
export async function interruptWorker(context: Context, worker: Worker): Promise<Interrupted & { terminal: string }> {
  const { address: terminal } = await requireRunning(context, worker);
  const core = await context.core();
  const isSteered = isKnownHost(worker.agent) && hostOf(worker.agent).control && worker.process !== null;
  const interrupt = (): Promise<Interrupted> =>
    isSteered ? throughAdapter(context, worker, terminal) : core.mutate("terminal.interrupt", { terminal });
  return { terminal, ...(await excusing(context, worker.id, interrupt)) };
}

/** One press of Esc, which is all that core gives, stops neither of the steered agents. */
async function throughAdapter(context: Context, { id }: Worker, address: string): Promise<Interrupted> {
  const { client, link, team } = context;
  link.signal([interruptTopic(team, id)], { type: "interrupt" });
  const outcome = await waitFor(context, { parties: [id], watchCore: true, timeoutMs: STOP_WAIT_MS }, () => {
    const terminal = client.watch.terminalsOf(team.coreId)?.get(address);
    if (terminal?.state !== "live") return terminal && "exited";
    return ["working", "blocked"].includes(statusOf(terminal)?.state ?? "") ? undefined : "stopped";
  });
  return { key: NO_KEY, outcome: outcome ?? "still_working" };
}
