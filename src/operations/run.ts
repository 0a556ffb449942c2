import { IntercomError, toIntercomError } from "../base/errors.ts";
import { type CommandName, forPerson, hint, type Reader, step } from "../base/next-step.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Worker } from "../ledger/workers.ts";
import { sameProcess } from "../process/identity.ts";
import { followingMachines, pushingMail } from "../remote/around.ts";
import { reportingChanges } from "../team/changes.ts";
import type { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { assertNoRivalAgent, bindCoordinatorAgent, claimCoordinator } from "../team/coordinator.ts";
import { type AuditEntry, logEvent } from "../team/log.ts";
import { findWorker } from "../team/names.ts";
import type { Rooted } from "../team/root.ts";
import { type Fields, parseInput } from "./fields.ts";

/** The part of an operation that is the same for every front end. */
export interface Action<Input, Result> {
  /** Its command's words, which are also its action in the log. */
  readonly name: CommandName;
  readonly input: Fields<Input>;
  /** `lead` is the coordinator or a person: anyone except the team's workers. */
  readonly access: "anyone" | "lead" | "worker";
  /** `mail` needs no core once the caller is known. The log already shows each message, so only failures are logged. */
  readonly effect: "reads" | "mail" | "acts";
  /** It shows only what the ledger holds, so it works while core is down. */
  readonly readsLedgerOnly?: true;
  /** It needs the news of the team's other machines. It first waits this long for that, and follows them while it runs. */
  readonly machinesMs?: number | ((context: Context) => number);
  /** Its entry in the log. An operation on several targets has none, and logs each target itself. */
  audit?(input: Input): Omit<AuditEntry, "action">;
  run(context: Context, input: Input): Promise<Result>;
  /** The result as text. The front end removes control characters. */
  render(result: Rooted<Result>, reader: Reader): string;
  /** The same text as blocks of whole lines, for a result so large that its text shouldn't be in memory at once. */
  renderBlocks?(result: Rooted<Result>): Iterable<string>;
}

/** Values for `machinesMs`: for an operation that looks once, and for one that goes on waiting anyway. */
export const ONE_LOOK_MS = 2000;
export const FIRST_LOOK_MS = 1000;

export interface RunOptions<Result> {
  readonly signal?: AbortSignal | undefined;
  /** Ends only the steps that can take minutes and are safe to stop. */
  readonly longStepSignal?: AbortSignal | undefined;
  /** Writes the result out. Mail in it counts as delivered only once this has succeeded. */
  readonly output?: ((result: Rooted<Result>) => Promise<void>) | undefined;
  /** For a result that is written out after the call has returned. Its mail stays claimed until `settle`. */
  readonly defer?: ((settle: (written: boolean) => void) => void) | undefined;
}

/** Runs an operation. It throws only `IntercomError`, whose `changed` covers the whole operation. */
export async function runOperation<Input, Result>(
  client: Client,
  operation: Action<Input, Result>,
  rawInput: unknown,
  { signal, longStepSignal, output, defer }: RunOptions<Result> = {},
): Promise<Rooted<Result>> {
  const input = parseInput(operation.name, operation.input, rawInput);
  const options = {
    signal,
    longStepSignal,
    awaitsRestart: true,
    reuseCaller: operation.effect === "mail",
    readsLedgerOnly: operation.readsLedgerOnly,
    deferredOutput: !!(output ?? defer),
  };
  const context = await Context.open(client, options).catch((error: unknown) => {
    throw toIntercomError(error);
  });
  let finished = false;
  let written = false;
  const performAndOutput = async (): Promise<Rooted<Result>> => {
    const result = { ...(await perform(context, operation, input)), root: context.team.root };
    finished = true;
    await output?.(result);
    written = true;
    return result;
  };
  try {
    return await reportingChanges(performAndOutput, () => ({ ledger: context.ledger, finished }));
  } finally {
    context.disconnect();
    const settle = (reached: boolean): void => {
      for (const settleMail of context.afterOutput ?? []) ifLedgerAllows(() => settleMail(reached));
    };
    if (defer && written) defer(settle);
    else settle(written);
  }
}

/** The worker that is calling, for an operation whose access is `worker`. */
export function callingWorker({ ledger, caller }: Context): Worker {
  const worker = caller.workerId === null ? undefined : ledger.workers.find(caller.workerId);
  if (worker) return worker;
  throw new IntercomError("not_allowed", "Only a worker can do this, and this process doesn't descend from one.", {
    hint: hint`Run it inside a terminal that ${step("worker start")} opened.`,
  });
}

async function perform<Input, Result>(
  context: Context,
  operation: Action<Input, Result>,
  input: Input,
): Promise<Result> {
  const log = (failure?: IntercomError): void => {
    const entry: AuditEntry = { action: operation.name, ...operation.audit?.(input) };
    ifLedgerAllows(() =>
      logEvent(context, { workerId: findWorker(context, entry.subject ?? "")?.id, ...entry }, failure),
    );
  };
  // Mail looks for itself, when it writes or finds nothing. Looking twice would slow each send.
  if (operation.effect !== "mail") context.ledger.database.assertInPlace();
  let allowed = false;
  try {
    await checkAccess(context, operation);
    allowed = true;
    const result = await withMachines(context, operation, () => operation.run(context, input));
    if (operation.audit && operation.effect === "acts") log();
    return result;
  } catch (error) {
    if (operation.audit || !allowed) log(toIntercomError(error));
    throw error;
  }
}

/** `send` and `reply` push their own mail, as their results tell how that went. */
function withMachines<Result>(
  context: Context,
  { effect, machinesMs }: Pick<Action<never, never>, "effect" | "machinesMs">,
  work: () => Promise<Result>,
): Promise<Result> {
  if (machinesMs === undefined && effect !== "acts") return work();
  const catchUpMs = typeof machinesMs === "function" ? machinesMs(context) : machinesMs;
  const following = catchUpMs === undefined ? work : () => followingMachines(context, catchUpMs, work);
  return pushingMail(context, { withBacklog: effect === "acts" }, following);
}

async function checkAccess(
  context: Context,
  { name, access, effect }: Pick<Action<never, never>, "name" | "access" | "effect">,
): Promise<void> {
  const { caller, client, ledger, team } = context;
  if (access === "worker") callingWorker(context);
  if (access === "lead" && caller.workerId !== null) {
    throw new IntercomError("not_allowed", `A worker can't use "${name}" on its own team.`, {
      hint: hint`Ask the coordinator${forPerson(", or lead a team of your own by giving another --root")}.`,
    });
  }
  const { agent } = client.options;
  if (agent === undefined) return;
  if (caller.workerId === null) {
    assertNoRivalAgent(context);
    // Replies go to the coordinator, so an agent that acts on a team becomes its coordinator if it can.
    if (effect !== "reads" && ledger.teams.find(team.id)) await claimCoordinator(context);
    else bindCoordinatorAgent(context);
    return;
  }
  const { name: worker, process } = callingWorker(context);
  if (process && !sameProcess(process, agent.process)) {
    throw new IntercomError("not_allowed", `This agent was started inside the worker ${worker}, and can't act as it.`, {
      hint: "Give your result to the agent that started you.",
    });
  }
}
