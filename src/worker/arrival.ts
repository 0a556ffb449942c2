import { toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Terminal } from "../core-client/terminal.ts";
import type { Worktree } from "../git/types.ts";
import { type HostName, isAgent } from "../hosts/registry.ts";
import type { Stage, TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { addressOf, describe } from "../lifecycle/condition.ts";
import { waitFor } from "../mail/waiting.ts";
import { explainNoAdapter } from "../team/adapter.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";
import { nameWarnings } from "../team/new-name.ts";
import { findTerminal } from "../team/terminals.ts";
import { screenTail } from "./screen.ts";
import { type Evidence, type State, stateOf } from "./state.ts";

const ARRIVAL_WAIT_MS = 10_000;

export interface Started {
  readonly id: string;
  readonly name: string;
  readonly agent: HostName;
  /** Set for a worker on another machine. */
  readonly machine?: string;
  readonly terminal: string;
  readonly stage: Stage;
  readonly cwd: string;
  readonly worktree: Worktree | null;
  readonly warnings: readonly string[];
  readonly state: State;
  readonly detail: string | null;
  /** The end of its screen, if it has exited, waits for a person, or is slow to start. */
  readonly screen?: string;
  /** This command continued a start whose program had ended, so it ran nothing and added no tab. */
  readonly alreadyEnded?: true;
}

/** Waits briefly for an agent to start, so that the result can show a trust dialog or a failed launch. */
export async function awaitArrival(
  context: Context,
  record: TerminalRun,
  warnings: readonly string[] = [],
): Promise<Started> {
  try {
    return await arrival(context, record, [...nameWarnings(record.title), ...warnings]);
  } catch (thrown) {
    // The start is complete, so giving the command again, as the error advises, would fail with `name_taken`.
    const error = toIntercomError(thrown);
    throw error.with({
      message: `${describe(record)} was started, but its state is not known. ${error.message}`,
      hint: hint`Don't start it again: ${step("status")} shows its state.`,
    });
  }
}

async function arrival(context: Context, record: TerminalRun, earlier: readonly string[]): Promise<Started> {
  const { runtime, client, team } = context;
  const terminal = addressOf(record);
  const worker = workerOf(context, record);
  const evidenceOf = (found: Terminal | undefined): Evidence =>
    stateOf(runtime, workerOf(context, record), record, new Map(found && [[terminal, found]]));
  if (isAgent(worker.agent)) {
    await waitFor(context, { parties: [worker.id], watchCore: true, timeoutMs: ARRIVAL_WAIT_MS }, () => {
      const found = client.watch.terminalsOf(team.coreId)?.get(terminal);
      return hasArrived(workerOf(context, record), found && evidenceOf(found).state) || undefined;
    });
  }
  const { state, detail } = evidenceOf(await findTerminal(await context.core(), terminal));
  const { id, name, agent, cwd, worktree } = worker;
  const latest = workerOf(context, record);
  const isDeaf = isAgent(agent) && !hasArrived(latest, state);
  const warnings = isDeaf ? [...earlier, await explainNoAdapter(runtime, latest)] : earlier;
  const needsLook = isDeaf || state === "blocked" || state === "exited" || state === "starting";
  const started = { id, name, agent, terminal, stage: record.stage, cwd, worktree, warnings, state, detail };
  return needsLook ? { ...started, screen: await screenTail(context, record) } : started;
}

function hasArrived(worker: Worker, state: State | undefined): boolean {
  return worker.process !== null || state === "blocked" || state === "exited" || state === "lost";
}
