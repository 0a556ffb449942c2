// `intercom resume`: brings a team back after a reboot.

import type { ResumeTeamResult } from "../api.ts";
import { MONITOR_SLOT } from "../ledger/records.ts";
import { sameTerminal } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { requireTeam } from "../mail/recipients.ts";
import { isMonitorRunning, openMonitor } from "../monitor/monitor.ts";
import { type Progress, progressOf } from "../recovery/progress.ts";
import { resumeAnywhere } from "../remote/anywhere.ts";
import { change, withCurrent } from "../tasks/change.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireTerminal } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import { openRecordOf } from "../team/names.ts";
import { eachTarget } from "../team/targets.ts";
import { lostWorkers } from "../worker/resume.ts";
import { renderTeamWorker } from "./render/resume.ts";

const RESUME_WAIT_MS = 10 * 60_000;

type Result = Omit<ResumeTeamResult, "root">;
type Back = Result["workers"][number];

export function resumeTeam(context: Context): Promise<Result> {
  const { ledger, team, signal } = context;
  requireTeam(context);
  requireTerminal(context, "resume a team");
  // It shares the lock of `up`, so that the second of two commands sees the workers that the first brought back.
  const lock = { name: `up ${team.id}`, subject: "The team", timeoutMs: RESUME_WAIT_MS, signal };
  return ledger.locks.hold(lock, async () => {
    const before = ledger.teams.coordinatorOf(team.id);
    await claimCoordinator(context);
    const seat = ledger.teams.coordinatorOf(team.id);

    const lost = (await lostWorkers(context)).map((worker) => ({ worker, progress: progressOf(context, worker) }));
    const finished = lost.flatMap(({ worker, progress }) => (progress === "finished" ? worker : []));
    for (const worker of finished) parkForTask(context, worker);
    const jobs = lost
      .filter(({ progress }) => progress !== "finished")
      .map(({ worker, progress }): Job => ({ name: worker.name, run: (fork) => bringBack(fork, worker, progress) }));
    // A monitor that someone has closed stays closed.
    const placement = ledger.records.inSlot(team.id, MONITOR_SLOT)?.placement;
    const monitor = !placement || !seat ? "none" : (await isMonitorRunning(context)) ? "kept" : "opened";
    if (monitor === "opened" && seat) {
      const reopen = async (fork: Context): Promise<undefined> =>
        void (await logged(fork, { action: "monitor open" }, () => openMonitor(fork, placement, { beside: seat })));
      jobs.push({ name: "The monitor", run: reopen });
    }
    const ends = await eachTarget(
      context,
      jobs,
      (fork, { run }) => run(fork),
      (end) => (end ? renderTeamWorker(end) : "Opened the monitor."),
    );
    return {
      coordinator: seat && { terminal: seat.address, taken: !sameTerminal(before, seat) },
      workers: ends.filter((end) => end !== undefined),
      finished: finished.map(({ id, name }) => ({ id, name })),
      monitor,
      openTasks: ledger.tasks.unsettled(team.id).length,
    };
  });
}

interface Job {
  readonly name: string;
  run(context: Context): Promise<Back | undefined>;
}

async function bringBack(context: Context, worker: Worker, progress: Progress): Promise<Back> {
  const toldToContinue = progress === "cut_off";
  const entry = { action: "worker resume", subject: worker.name, workerId: worker.id };
  const greeting = toldToContinue ? "continue" : "none";
  return { ...(await logged(context, entry, () => resumeAnywhere(context, worker, { greeting }))), toldToContinue };
}

/** The driver then resumes it when its turn comes, and doesn't take its end for a crash. */
function parkForTask(context: Context, { id }: Worker): void {
  const [task, run] = [context.ledger.tasks.unsettledOf(id), openRecordOf(context, id)];
  if (!task || !run) return;
  withCurrent(context, task, (current) => {
    if (!current.parked.includes(run.id)) change(context, current, { parked: [...current.parked, run.id] });
  });
}
