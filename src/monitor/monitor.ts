import { IntercomError, toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { cliScript } from "../base/package.ts";
import { passOldRecord } from "../compat/monitor.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { MONITOR_SLOT, type Placement, type Stage, type TerminalRun } from "../ledger/records.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import { type Closed, closeMonitorRun } from "../lifecycle/close.ts";
import { addressOf, currentCondition } from "../lifecycle/condition.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import { hasPane } from "../lifecycle/layout.ts";
import { continueOpen, type Intent, openOwned, preflight, saveIntent } from "../lifecycle/open.ts";
import { assertNotClosing } from "../lifecycle/retire.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireTerminal } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";

export const MONITOR_TITLE = "Intercom monitor";

const SLOT = { slot: MONITOR_SLOT, subject: "The monitor" };

export interface OpenedMonitor {
  readonly terminal: string;
  readonly stage: Stage;
  readonly placement: Placement;
  /** False if it was already open. */
  readonly opened: boolean;
}

export interface ClosedMonitor extends Omit<Closed, "terminal"> {
  /** Null if none was open. */
  readonly terminal: string | null;
}

interface OpenOptions {
  /** Nobody has asked for it, so it continues no earlier open or close. */
  readonly automatic?: boolean;
  /** The coordinator's terminal, for a caller that brings the monitor back on its behalf. */
  readonly beside?: TerminalRef;
}

/** Whether the team's monitor runs, with no open or close of it left half done. */
export async function isMonitorRunning(context: Context): Promise<boolean> {
  const record = context.ledger.records.inSlot(context.team.id, MONITOR_SLOT);
  const isSettled = record?.stage === "submitted" && record.inFlight === null;
  return isSettled && (await currentCondition(context, record)).kind === "running";
}

/** Opens the team's one monitor, or returns the one that is open. */
export async function openMonitor(
  context: Context,
  placement: Placement | undefined,
  { automatic = false, beside }: OpenOptions = {},
): Promise<OpenedMonitor> {
  const intent = intentFor(context, placement ?? context.config.monitor.placement);
  const coordinator = beside ?? (await requireCoordinator(context, "open"));
  return withSlot(context, SLOT, async (existing) => {
    if (existing) {
      assertNotFenced(existing);
      if (automatic) assertNothingPending(existing);
      if ((await currentCondition(context, existing)).kind === "running") {
        assertNotClosing(existing);
        const placed = await hasPane(context, addressOf(existing));
        if (placed && existing.stage === "submitted") return view(existing, false);
        // A new placement replaces the first, which may be the reason that the monitor got no pane.
        const record = placement && !placed ? context.ledger.records.update(existing, { placement }) : existing;
        const continued = await continueOpen(context, record, coordinator);
        return view(continued.record, true);
      }
    }
    await preflight(context, intent, coordinator);
    await passOldRecord(context);
    // Its program has ended, but its pane may be left, as after a reboot.
    if (existing) await closeMonitorRun(context, existing, { noHandoff: false, ignore: [] });
    return view(await openOwned(context, saveIntent(context, intent, coordinator)), true);
  });
}

/** For `monitor.autoOpen`. The worker has started whatever happens here, so a failure is only a warning. */
export async function autoOpenMonitor(context: Context): Promise<string[]> {
  if (context.party !== COORDINATOR) return [];
  try {
    await logged(context, { action: "monitor open" }, () => openMonitor(context, undefined, { automatic: true }));
    return [];
  } catch (error) {
    const failure = toIntercomError(error);
    return [`Opening the monitor failed. ${failure.message} ${failure.hint}`];
  }
}

export async function closeMonitor(context: Context, ignore: readonly string[]): Promise<ClosedMonitor> {
  const none: ClosedMonitor = { terminal: null, stopped: false, pane: "already_gone", waived: [], note: null };
  // With no team here there is nothing to close, and `requireCoordinator` would create one.
  if (!context.ledger.teams.find(context.team.id)) return none;
  await requireCoordinator(context, "close");
  return withSlot(context, SLOT, async (record) => {
    if (record === undefined) return none;
    assertNotFenced(record);
    return closeMonitorRun(context, record, { noHandoff: false, ignore });
  });
}

/** A pending stage may have met a conflict, and only an explicit command may send that edit again. */
function assertNothingPending({ stage }: TerminalRun): void {
  if (stage === "submitted") return;
  const work = stage === "close_pending" ? "close" : "open";
  throw new IntercomError("wrong_state", `An earlier command to ${work} the monitor is not finished.`, {
    hint: hint`Continue with ${step("monitor open")} or ${step("monitor close")}.`,
  });
}

async function requireCoordinator(context: Context, verb: string): Promise<TerminalRef> {
  const terminal = requireTerminal(context, `${verb} the monitor`);
  await claimCoordinator(context);
  if (context.party === COORDINATOR) return terminal;
  const coordinator = context.ledger.teams.find(context.team.id)?.seat;
  throw new IntercomError(
    "not_allowed",
    `Only the coordinator${coordinator ? `, in ${coordinator.address},` : ""} can ${verb} the monitor.`,
    {
      hint: hint`Give the command there, or lead the team from here with ${step("takeover")}. ${step("monitor watch")} shows it anywhere.`,
    },
  );
}

function intentFor({ runtime, team }: Context, placement: Placement): Intent {
  const argv = [runtime.execPath, cliScript(), "monitor", "watch", "--root", team.root];
  return { slot: MONITOR_SLOT, workerId: null, title: MONITOR_TITLE, placement, cwd: team.root, env: {}, argv };
}

function view(record: TerminalRun, opened: boolean): OpenedMonitor {
  return { terminal: addressOf(record), stage: record.stage, placement: record.placement, opened };
}
