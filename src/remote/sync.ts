// Moves mail to and from other machines. A machine that is slow or down holds up no call to another.

import { elapsedSince } from "../base/clock.ts";
import { cancelled, IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Machine, Trouble } from "../ledger/machines.ts";
import type { Message } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { abandonStep } from "../lifecycle/fence.ts";
import type { Context } from "../team/context.ts";
import { openRecordOf } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import type { CallOptions } from "./call.ts";
import { call, machineOfWorker } from "./call.ts";
import { unavailable } from "./line.ts";
import { Payload } from "./payload.ts";
import { digestOfRoster, rosterFor } from "./request.ts";
import { noteLate } from "./trouble.ts";

/** `status` promises not to wait longer for a machine. */
const ASK_MS = 1000;
/** A sender waits this long for its mail to reach another machine. */
const PUSH_MS = 5000;
const BACKLOG_MS = 2000;
const PROBE_MS = 15_000;
const RECENT_MS = 1000;
/** How long a machine that has not answered is left out of calls that nobody has asked for. */
export const POLL_MS = 31_000;

export type Asking = Pick<CallOptions, "about" | "accountsMs"> & { readonly limitMs?: number };

interface SyncOptions extends Pick<CallOptions, "about" | "accountsMs"> {
  /** Is asked once the lock is held, as the last holder may have done the work. */
  readonly isDue?: (machine: Machine) => boolean;
}

/** Pushes the machine's unsent mail in order, and pulls all that it has. It throws if the machine doesn't answer. */
export function syncMachine(context: Context, machine: Machine, options: SyncOptions = {}): Promise<void> {
  const { ledger, signal } = context;
  const lock = { name: mailLock(machine), subject: `The mail to ${machine.name}`, timeoutMs: 120_000, signal };
  return ledger.locks.hold(lock, async () => {
    if (options.isDue?.(ledger.machines.find(machine.id) ?? machine) !== false)
      await exchangeMail(context, machine, options);
  });
}

/** See `askMachines`, which loads this file only for a team that needs it. */
export async function askEachMachine(
  context: Context,
  { limitMs = ASK_MS, ...options }: Asking,
): Promise<(worker: Worker) => Worker> {
  const { ledger, runtime } = context;
  const late = new Map<string, Trouble>();
  const ask = async (machine: Machine): Promise<void> => {
    const beganMs = runtime.steadyNow();
    const why = await within(context, machine, limitMs, async (limited) => {
      // Whoever holds the lock is pushing, and a pull needs none.
      const lock = ledger.locks.tryAcquire(mailLock(machine));
      await (lock ? exchangeMail(limited, machine, options) : call(limited, machine, "sync", {}, options)).finally(() =>
        lock?.release(),
      );
    });
    // The time may have run out on a backlog of mail, after the workers were read. A time that lies ahead is from
    // before a reboot.
    const heardMs = why ? (ledger.machines.find(machine.id)?.heard?.steadyMs ?? 0) : 0;
    if (why && !(heardMs >= beganMs && heardMs <= runtime.steadyNow()))
      late.set(machine.id, { text: why, sinceMs: runtime.now() });
  };
  await Promise.all(machinesToAsk(context, options).map(ask));
  return (worker) => {
    const { remote } = worker;
    const trouble = remote && (remote.trouble ?? late.get(remote.machine));
    return trouble ? { ...worker, remote: { ...remote, trouble } } : worker;
  };
}

/**
 * Pushes to each machine that has unsent mail later than the message `afterId`. It never throws: mail that can't go now
 * stays queued. It returns the reason for that, by the id of each message.
 */
export async function pushMail(context: Context, afterId: number): Promise<Map<number, string>> {
  const { ledger, team } = context;
  const unsent = ({ id }: Machine): number[] =>
    ledger.crossings.unsent(team.id, id).flatMap((each) => (each.id > afterId ? each.id : []));
  const isDue = (machine: Machine): boolean => unsent(machine).length > 0;
  const waiting = new Map<number, string>();
  const push = async (machine: Machine): Promise<void> => {
    const why = await within(context, machine, PUSH_MS, (limited) => syncMachine(limited, machine, { isDue }));
    for (const id of unsent(machine)) waiting.set(id, why ?? `${machine.name} has not taken it.`);
  };
  await Promise.all(ledger.machines.withOpenWorkers(team.id).filter(isDue).map(push));
  return waiting;
}

/**
 * Gives each machine the older mail that it lacks, and tells it of the workers that have come and gone elsewhere.
 * Nobody waits for that, so a machine that has just been silent is left out.
 */
export async function pushBacklog(context: Context): Promise<void> {
  const { ledger, runtime, team } = context;
  const isDue = (machine: Machine): boolean =>
    !(machine.missed && elapsedSince(runtime, machine.missed) < POLL_MS) &&
    (lacksRoster(context, machine) || ledger.crossings.unsent(team.id, machine.id).length > 0);
  const push = (machine: Machine): Promise<unknown> =>
    within(context, machine, BACKLOG_MS, (limited) => syncMachine(limited, machine, { isDue }));
  await Promise.all(ledger.machines.withOpenWorkers(team.id).filter(isDue).map(push));
}

/**
 * Comes before a change, so that a machine which is silent already is not sent one, and leaves no fence. It also
 * pushes the machine's mail. An answer from within `recentMs` spares the call.
 */
export async function assertAnswers(context: Context, worker: Worker, recentMs: number = RECENT_MS): Promise<void> {
  const { ledger, runtime, team } = context;
  const machine = machineOfWorker(context, worker);
  const isDue = ({ id, heard, missed }: Machine): boolean =>
    missed !== null ||
    heard === null ||
    elapsedSince(runtime, heard) >= recentMs ||
    ledger.crossings.unsent(team.id, id).length > 0;
  const why = await within(context, machine, PROBE_MS, (limited) =>
    syncMachine(limited, machine, { about: worker, isDue }),
  );
  if (context.signal?.aborted) throw cancelled();
  if (why === undefined) return;
  const run = openRecordOf(context, worker.id);
  const orGiveUp = run ? hint` If it is gone for good, ${abandonStep(run)} drops ${worker.name} from the team.` : "";
  throw unavailable(
    machine.name,
    why,
    hint`Give the command again once ${machine.name} answers: ${step("doctor")} checks it.${orGiveUp}`,
  );
}

export function lacksRoster(scope: TeamScope, machine: Machine): boolean {
  return digestOfRoster(rosterFor(scope, machine)) !== machine.roster;
}

async function exchangeMail(context: Context, machine: Machine, { about, accountsMs }: SyncOptions): Promise<void> {
  const { ledger, team } = context;
  for (let before = ledger.crossings.unsent(team.id, machine.id); ; ) {
    // Mail of unknown outcome goes again only once the machine has shown it absent, and nothing may pass it.
    const due = before.some(({ step }) => step === "sent") ? [] : before;
    const payload = new Payload();
    const push: Message[] = [];
    for (const { id } of due) {
      const message = payload.isFull ? undefined : ledger.messages.find(id);
      if (message && payload.admit(message)) push.push(message);
    }
    await call(context, machine, "sync", {}, { about, accountsMs, push });
    const after = ledger.crossings.unsent(team.id, machine.id);
    if (after.length === 0 || JSON.stringify(after) === JSON.stringify(before)) return;
    before = after;
  }
}

function machinesToAsk(scope: TeamScope, { about, accountsMs }: Pick<CallOptions, "about" | "accountsMs">): Machine[] {
  const { ledger, team } = scope;
  if (about) return ledger.machines.ofTeam(team.id).filter(({ id }) => id === about.remote?.machine);
  const inUse = new Set(ledger.machines.withOpenWorkers(team.id).map(({ id }) => id));
  const hasWorktrees = ({ id }: Machine): boolean =>
    accountsMs !== undefined && ledger.workers.onMachine(team.id, id).some(worktreeOf);
  return ledger.machines.ofTeam(team.id).filter((machine) => inUse.has(machine.id) || hasWorktrees(machine));
}

/** Gives `work` that much time, and returns why it did not succeed. */
async function within(
  context: Context,
  machine: Machine,
  limitMs: number,
  work: (context: Context) => Promise<unknown>,
): Promise<string | undefined> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), limitMs);
  try {
    await work(context.afresh(AbortSignal.any([limit.signal, ...(context.signal ? [context.signal] : [])])));
    return undefined;
  } catch (error) {
    if (!(error instanceof IntercomError)) throw error;
    if (!limit.signal.aborted) return error.message;
    noteLate(context, machine);
    return `${machine.name} did not answer within ${limitMs / 1000} s.`;
  } finally {
    clearTimeout(timer);
  }
}

function mailLock({ id }: Machine): string {
  return `mail ${id}`;
}
