// `intercom run`: adds a file's tasks, and drives the board until it is finished or needs someone.

import { resolve } from "node:path";
import { monotonicMs } from "../base/clock.ts";
import { IntercomError } from "../base/errors.ts";
import { flags, hint, step } from "../base/next-step.ts";
import { readPlanFile } from "../config/team-file.ts";
import { isClaimLive, newClaim } from "../ledger/claims.ts";
import { isFinished, type Task } from "../ledger/tasks.ts";
import { toMs, waitFor } from "../mail/waiting.ts";
import { listPaths } from "../merge/paths.ts";
import { identifySelf, sameProcess } from "../process/identity.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinator, requireTerminal } from "../team/coordinator.ts";
import { announce } from "../team/scope.ts";
import { addPlan } from "./add.ts";
import { change, isTriedAgain, withCurrent } from "./change.ts";
import { Display } from "./display.ts";
import { whileDriving } from "./driver.ts";
import { type Stall, stallOf } from "./stall.ts";
import { showTasks, type TaskStatus } from "./view.ts";
import { countStates, warningsOf } from "./words.ts";

/** A dialog or a question must last this long to end a run, as someone may be answering it already. */
const STALLED_MS = 1500;
const REASONS_SHOWN = 20;

export interface RunRequest {
  readonly file?: string | undefined;
  readonly auto?: boolean | undefined;
  readonly wait?: boolean | undefined;
  readonly timeout?: number | undefined;
}

export interface Ran {
  /** The file's tasks, and every other that was open during the run. */
  readonly tasks: readonly TaskStatus[];
  readonly warnings: readonly string[];
}

/** `onLook` is called at each signal, and on a slow timer. The caller must be listening to `client.watch`. */
export async function runTasks(context: Context, request: RunRequest, onLook: () => void): Promise<Ran> {
  const { ledger, team } = context;
  requireTerminal(context, "run tasks");
  const display = new Display(context);
  const ids = new Set((await addFile(context, request.file, display)).map(({ id }) => id));
  const open = ledger.tasks.unsettled(team.id);
  if (open.length > 0) await claimCoordinator(context);
  for (const task of open) {
    ids.add(task.id);
    endHoldToTryAgain(context, task);
  }
  const end = open.length > 0 ? await driveToEnd(context, request, display, onLook) : "finished";

  const tasks = ledger.tasks
    .ofTeam(team.id)
    .filter(({ id, settled }) => !settled || ids.has(id) || display.hasShown(id));
  const { tasks: shown } = showTasks(context, tasks);
  if (end === "finished") return { tasks: shown, warnings: tasks.flatMap((task) => warningsOf(context, task)) };
  const details = { tasks: shown };
  if (end === undefined) {
    const closing = tasks.filter((task) => isFinished(task) && !task.settled).map(({ name }) => name);
    const unclosed = closing.length > 0 ? ` The workers of ${listPaths(closing)} are not closed yet.` : "";
    throw new IntercomError(
      "timeout",
      `The tasks were not finished within ${request.timeout} s: ${countStates(tasks)}.${unclosed}`,
      {
        hint: hint`Their workers go on. ${step("run", { auto: request.auto })} checks and merges their work.`,
        details,
      },
    );
  }
  const more = end.reasons.length > REASONS_SHOWN ? [`And ${end.reasons.length - REASONS_SHOWN} more.`] : [];
  const message = [
    `All that is left needs someone: ${countStates(tasks)}.`,
    ...end.reasons.slice(0, REASONS_SHOWN),
    ...more,
  ];
  throw new IntercomError("tasks_held", message.join("\n"), {
    hint: hint`Deal with these, and give ${step("run", { auto: request.auto })} again. With ${flags("run", { wait: true })} it stays meanwhile.`,
    details,
  });
}

async function addFile(context: Context, file: string | undefined, display: Display): Promise<readonly Task[]> {
  if (file === undefined) return [];
  const plan = await readPlanFile(resolve(context.runtime.cwd, file));
  const { tasks, warnings } = await addPlan(context, plan.tasks, {
    repeatable: true,
    isFromFile: true,
    place: plan.place,
  });
  for (const warning of warnings) display.say(`Warning: ${warning}`);
  return tasks;
}

/** The cause of these holds may have gone. The run must not end as held before the driver has looked. */
function endHoldToTryAgain(context: Context, task: Task): void {
  withCurrent(context, task, (current) => {
    const reason = current.hold?.reason;
    if (isTriedAgain(reason)) change(context, current, { hold: null });
  });
}

/** Undefined means that the time ran out. */
async function driveToEnd(
  context: Context,
  { auto, wait, timeout }: RunRequest,
  display: Display,
  onLook: () => void,
): Promise<Stall | "finished" | undefined> {
  const { ledger, team, client } = context;
  let stalledMs: number | undefined;
  const look = (offer: () => void): Stall | "finished" | undefined => {
    if (auto) claimAutoMerge(context);
    offer();
    display.update();
    onLook();
    if (!ledger.tasks.anyUnsettled(team.id)) return "finished";
    const stall = client.watch.terminalsOf(team.coreId) && stallOf(context.afresh(context.signal));
    stalledMs = stall ? (stalledMs ?? monotonicMs()) : undefined;
    display.showStall(wait ? stall : undefined);
    if (!stall || wait) return undefined;
    return stall.onlyHolds || monotonicMs() - (stalledMs ?? 0) >= STALLED_MS ? stall : undefined;
  };
  const waiting = { parties: "everyone", watchCore: true, timeoutMs: toMs(timeout) } as const;
  try {
    return await whileDriving(context, (offer) => waitFor(context, waiting, () => look(offer)));
  } finally {
    if (auto) endAutoMerge(context);
  }
}

/** `--auto` is saved as a claim, because another process may be the one that drives. It ends with this process. */
function claimAutoMerge(context: Context): void {
  const { ledger, runtime } = context;
  const team = ledger.teams.find(context.team.id);
  if (team === undefined || isClaimLive(runtime, team.autoMerge ?? null)) return;
  ledger.teams.update(team, { autoMerge: newClaim(runtime) });
  announce(context);
}

function endAutoMerge({ ledger, runtime, team: { id } }: Context): void {
  const team = ledger.teams.find(id);
  if (team?.autoMerge && sameProcess(team.autoMerge.process, identifySelf(runtime))) {
    ledger.teams.update(team, { autoMerge: null });
  }
}
