import { COORDINATOR } from "../ledger/messages.ts";
import type { Placement } from "../ledger/records.ts";
import { isMonitorRunning, openMonitor } from "../monitor/monitor.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireTerminal } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import { eachTarget } from "../team/targets.ts";
import { isLive } from "../team/terminals.ts";
import type { Started } from "../worker/arrival.ts";
import { type Predecessor, predecessorOf } from "../worker/predecessor.ts";
import { loadTeam, planUp, stepTaker, type UpStep } from "../worker/up.ts";
import { renderUp, type TeamUp, type WorkerUp } from "./render/files.ts";

const UP_WAIT_MS = 10 * 60_000;

type PlannedStep = UpStep & { readonly previous?: Predecessor | undefined };

/** Starts or resumes the workers that a team file lists, and opens the monitor. */
export async function teamUp(context: Context, file: string, dryRun: boolean): Promise<TeamUp> {
  const { ledger, team, signal } = context;
  const listed = await loadTeam(context, file);
  const { monitor: wanted = true } = listed;
  const plan = async (): Promise<[PlannedStep[], TeamUp["monitor"]]> => [
    await withPredecessors(context, await planUp(context, listed)),
    wanted ? await monitorAction(context) : "none",
  ];
  if (dryRun) {
    const [steps, monitor] = await plan();
    return { dryRun, workers: steps.map((step) => outcomeOf(step)), monitor };
  }
  requireTerminal(context, "bring a team up");
  // The plan is made under the lock, so that the second of two commands sees the workers that the first started.
  return ledger.locks.hold({ name: `up ${team.id}`, subject: "The team", timeoutMs: UP_WAIT_MS, signal }, async () => {
    const [steps, monitor] = await plan();
    await claimCoordinator(context);
    const take = stepTaker();
    const jobs: { name: string; step?: PlannedStep }[] = steps.map((step) => ({ name: step.member.name, step }));
    const placement = typeof wanted === "string" ? wanted : undefined;
    if (monitor === "open") jobs.push({ name: "The monitor" });
    const started = await eachTarget(
      context,
      jobs,
      (fork, { step }) => (step ? take(fork, step) : open(fork, placement)),
      (result, { step }) =>
        renderUp(
          step ? { dryRun, workers: [outcomeOf(step, result)], monitor: "none" } : { dryRun, workers: [], monitor },
        ),
    );
    return { dryRun, workers: steps.map((step, index) => outcomeOf(step, started[index])), monitor };
  });
}

function withPredecessors(context: Context, steps: readonly UpStep[]): Promise<PlannedStep[]> {
  const withPrevious = async (step: UpStep): Promise<PlannedStep> =>
    step.action === "start" ? { ...step, previous: await predecessorOf(context, step.member.name) } : step;
  return Promise.all(steps.map(withPrevious));
}

async function monitorAction(context: Context): Promise<TeamUp["monitor"]> {
  const { ledger, team } = context;
  const core = await context.core();
  if (await isMonitorRunning(context)) return "keep";
  const coordinator = ledger.teams.find(team.id)?.seat;
  return context.party !== COORDINATOR && coordinator && (await isLive(core, coordinator)) ? "not_coordinator" : "open";
}

async function open(context: Context, placement: Placement | undefined): Promise<undefined> {
  await logged(context, { action: "monitor open" }, () => openMonitor(context, placement));
}

function outcomeOf(step: PlannedStep, started?: Started): WorkerUp {
  const { previous } = step;
  const reason = step.action === "refuse" && { reason: `${step.error.message} ${step.error.hint}` };
  return {
    name: step.member.name,
    action: step.action,
    ...reason,
    ...(previous && { previous }),
    ...(started && { started }),
  };
}
