import { resolve } from "node:path";
import { hasCode, IntercomError } from "../base/errors.ts";
import { type LoadedTeam, readTeamFile, type TeamMember } from "../config/team-file.ts";
import { readTerminals } from "../core-client/inventory.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { type TerminalRun, workerSlot } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { conditionOf, describe } from "../lifecycle/condition.ts";
import { assertNotFenced, readIfUnlocked } from "../lifecycle/fence.ts";
import { assertNotClosing } from "../lifecycle/retire.ts";
import { assertMessageText } from "../mail/send.ts";
import { resumeAnywhere, startAnywhere } from "../remote/anywhere.ts";
import { askMachines, SLOW_MACHINE_MS } from "../remote/around.ts";
import { assertListed, capOn, workersOn } from "../remote/room.ts";
import type { Context } from "../team/context.ts";
import { logged } from "../team/log.ts";
import { findWorker, nameKey, requireWorker, workerOf } from "../team/names.ts";
import { cleanWorkerName } from "../team/new-name.ts";
import { realFolder } from "../team/root.ts";
import type { Terminals } from "../team/shared-watch.ts";
import type { Started } from "./arrival.ts";
import { intentFor, planWorker } from "./plan.ts";
import { stateOf } from "./state.ts";

export type UpStep = { readonly member: TeamMember } & (
  | { readonly action: "start" | "finish_start" | "resume" | "keep" }
  | { readonly action: "refuse"; readonly error: IntercomError }
);

/** Reads a team file, and checks it against this team's roles and folders. */
export function loadTeam(context: Context, file: string): Promise<LoadedTeam> {
  const names = new Set<string>();
  return readTeamFile(resolve(context.runtime.cwd, file), {
    name({ name }) {
      const key = nameKey(cleanWorkerName(name));
      if (names.has(key))
        throw new IntercomError("invalid_input", `"${name}" is listed twice.`, { hint: "Rename one." });
      names.add(key);
    },
    role: ({ name, role }) => planWorker(context, { name, role }),
    task: ({ task = "" }) => assertMessageText("task", task),
    cwd: (member) => folderOf(context, member),
    on: ({ on = "" }) => assertListed(context, on),
  });
}

/** Decides what each worker needs, and refuses the whole file for whatever is sure to fail. It changes nothing. */
export async function planUp(context: Context, { workers, placed }: LoadedTeam): Promise<UpStep[]> {
  const isAfar = ({ name }: TeamMember): boolean => Boolean(findWorker(context, name)?.remote);
  const current = workers.some(isAfar) ? await askMachines(context, { limitMs: SLOW_MACHINE_MS }) : undefined;
  const terminals = await readTerminals(await context.core());
  const steps = workers.map((member) => stepFor(context, member, terminals, current));
  const starting = steps.filter(({ action }) => action === "start").map(({ member }) => member);
  assertRoomFor(context, starting);
  for (const member of starting) {
    await assertCanStart(context, member).catch((error: unknown) => {
      throw hasCode(error, "invalid_input") ? placed(member, error) : error;
    });
  }
  return steps;
}

async function assertCanStart(context: Context, member: TeamMember): Promise<void> {
  const { worker } = planWorker(context, { ...member, cwd: folderOf(context, member) });
  // Such a base is fetched by the start. Until then, only the rest can be checked.
  const isBaseAfar = member.base !== undefined && findWorker(context, member.base)?.remote;
  const request = isBaseAfar ? { ...member, base: undefined } : member;
  if (member.on !== undefined) {
    const { placeOf, planStart } = await import("../remote/start.ts");
    await placeOf(context, member.on);
    await planStart(context, worker, request);
    return;
  }
  await intentFor(context, worker, null);
  if (member.worktree) await (await import("./worktree.ts")).planFor(context, worker, request);
}

/** Returns a function that takes steps at the same time, but adds their tabs in the order of its calls. */
export function stepTaker(): (context: Context, step: UpStep) => Promise<Started | undefined> {
  let previous: Promise<unknown> = Promise.resolve();
  return async (context, step) => {
    if (step.action === "keep") return undefined;
    if (step.action === "refuse") throw step.error;
    const turn = previous;
    let letNextGo = (): void => undefined;
    previous = new Promise<void>((resolve) => {
      letNextGo = resolve;
    });
    await turn;
    return take(context, step, letNextGo).finally(letNextGo);
  };
}

async function take(context: Context, { action, member }: UpStep, onPlaced: () => void): Promise<Started> {
  const { name } = member;
  const entry = {
    action: action === "resume" ? "worker resume" : "worker start",
    subject: name,
    /** Read when the line is written, as a new worker has no id before. */
    get workerId() {
      return findWorker(context, name)?.id;
    },
  };
  return logged(context, entry, () =>
    action === "resume"
      ? resumeAnywhere(context, requireWorker(context, name), { onPlaced })
      : startAnywhere(context, { ...member, cwd: folderOf(context, member) }, onPlaced),
  );
}

function stepFor(
  context: Context,
  member: TeamMember,
  terminals: Terminals,
  current = (worker: Worker): Worker => worker,
): UpStep {
  const found = context.ledger.records.inSlot(context.team.id, workerSlot(nameKey(member.name)));
  if (found === undefined) return { member, action: "start" };
  const record = readIfUnlocked(context, found);
  if (record === undefined) return stepWhileLocked(context, member, found, terminals);
  try {
    assertNotFenced(record);
    assertNotClosing(record);
  } catch (error) {
    if (!(error instanceof IntercomError)) throw error;
    return { member, action: "refuse", error };
  }
  if (record.stage === "attach_pending") return { member, action: "finish_start" };
  const worker = current(workerOf(context, record));
  const { remote } = worker;
  if (remote?.trouble) {
    const message = `Nobody can tell whether ${worker.name} runs. ${remote.trouble.text}`;
    const error = new IntercomError("machine_unavailable", message, {
      hint: `Give this command again once ${remote.name} answers.`,
      details: { machine: remote.name },
    });
    return { member, action: "refuse", error };
  }
  const { state } = stateOf(context.runtime, worker, record, terminals);
  if (state === "lost") return { member, action: "resume" };
  return { member, action: state === "exited" || state === "closed" ? "start" : "keep" };
}

/** For a record that another command has locked: keeps a running worker that is not being closed, and refuses others. */
function stepWhileLocked(context: Context, member: TeamMember, record: TerminalRun, terminals: Terminals): UpStep {
  const closing = record.stage === "close_pending" || isClaimLive(context.runtime, workerOf(context, record).closer);
  const runs =
    record.terminal !== null && conditionOf(record, terminals.get(record.terminal.address)).kind === "running";
  if (runs && !closing) return { member, action: "keep" };
  const error = new IntercomError(
    "busy",
    `Another command is ${closing ? "closing" : "at work on"} ${describe(record)}.`,
    {
      hint: "Give this command again when that one has ended.",
    },
  );
  return { member, action: "refuse", error };
}

function assertRoomFor(context: Context, starting: readonly TeamMember[]): void {
  const { config, ledger, team } = context;
  // A worker that has ended gives its place up with its name.
  const staying = (open: readonly Worker[]): number =>
    open.filter((worker) => !starting.some(({ name }) => nameKey(name) === worker.nameKey)).length;
  const assertWithin = (cap: number | null, total: number, where: string, key: string): void => {
    if (cap === null || total <= cap) return;
    throw new IntercomError("not_allowed", `That would make ${total} open workers${where}, and the cap is ${cap}.`, {
      hint: `List fewer, close some, or raise ${key} in the configuration.`,
    });
  };
  if (starting.length === 0) return;
  assertWithin(config.maxWorkers, staying(ledger.workers.open(team.id)) + starting.length, "", "maxWorkers");
  for (const machine of new Set(starting.flatMap(({ on }) => on ?? []))) {
    const total = staying(workersOn(context, machine)) + starting.filter(({ on }) => on === machine).length;
    assertWithin(capOn(context, machine), total, ` on ${machine}`, `machines.${machine}.maxWorkers`);
  }
}

function folderOf({ runtime, team }: Context, { cwd, on }: TeamMember): string | undefined {
  return on === undefined ? realFolder({ ...runtime, cwd: team.root }, cwd ?? ".", "working folder") : cwd;
}
