import { IntercomError, toIntercomError } from "../base/errors.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Worker } from "../ledger/workers.ts";
import { sameProcess } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { Context } from "../team/context.ts";
import { assertNoRivalAgent, bindCoordinatorAgent, claimCoordinator } from "../team/coordinator.ts";
import { type AuditEntry, logEvent } from "../team/log.ts";
import { findWorker } from "../team/names.ts";
import type { Operation, Rooted } from "./operation.ts";

export interface RunOptions<Result> {
  readonly signal?: AbortSignal | undefined;
  /** Writes the result out. Mail in it counts as delivered only once this has succeeded. */
  readonly output?: ((result: Rooted<Result>) => Promise<void>) | undefined;
  /** For a result that is written out after the call has returned. Its mail stays claimed until `settle`. */
  readonly defer?: ((settle: (written: boolean) => void) => void) | undefined;
}

/** Runs an operation. It throws only `IntercomError`, whose `changed` covers the whole of it. */
export async function runOperation<Input, Result>(
  client: Client,
  operation: Operation<Input, Result>,
  rawInput: unknown,
  { signal, output, defer }: RunOptions<Result> = {},
): Promise<Rooted<Result>> {
  const input = parseInput(operation, rawInput);
  const options = { signal, reuseCaller: operation.effect === "mail", deferredOutput: !!(output ?? defer) };
  const context = await Context.open(client, options).catch((error: unknown) => {
    throw toIntercomError(error);
  });
  let written = false;
  try {
    const result = { ...(await perform(context, operation, input)), root: context.team.root };
    await output?.(result);
    written = true;
    return result;
  } catch (error) {
    throw context.failure(error);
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
    hint: "Run it inside a terminal that `intercom worker start` opened.",
  });
}

async function perform<Input, Result>(
  context: Context,
  operation: Operation<Input, Result>,
  input: Input,
): Promise<Result> {
  const log = (failure?: IntercomError): void => {
    const entry: AuditEntry = { action: operation.name, ...operation.audit?.(input) };
    ifLedgerAllows(() =>
      logEvent(context, { workerId: findWorker(context, entry.subject ?? "")?.id, ...entry }, failure),
    );
  };
  let admitted = false;
  try {
    await admit(context, operation);
    admitted = true;
    const result = await operation.run(context, input);
    if (operation.audit && operation.effect === "acts") log();
    return result;
  } catch (error) {
    if (operation.audit || !admitted) log(context.failure(error));
    throw error;
  }
}

async function admit(
  context: Context,
  { name, access, effect }: Pick<Operation<never, never>, "name" | "access" | "effect">,
): Promise<void> {
  const { caller, client, ledger, team } = context;
  if (access === "worker") callingWorker(context);
  if (access === "lead" && caller.workerId !== null) {
    throw new IntercomError("not_allowed", `A worker can't use "${name}" on its own team.`, {
      hint: "Ask the coordinator, or lead a team of your own by giving another --root.",
    });
  }
  const { agent } = client.options;
  if (agent === undefined) return;
  if (caller.workerId === null) {
    assertNoRivalAgent(context);
    // An agent that acts on a team must be the one that its replies reach.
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

export function parseInput<Input>(
  { name, input }: Pick<Operation<Input, never>, "name" | "input">,
  rawInput: unknown,
): Input {
  const parsed = input.safeParse(rawInput ?? {});
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue) => {
    const field = issue.path.join(".") || "the input";
    if (issue.code === "unrecognized_keys") return `${issue.keys.join(", ")} is not one of its fields`;
    if (issue.code === "invalid_value") return `${field} must be one of ${issue.values.join(", ")}`;
    if (issue.code === "invalid_type") return `${field} must be of type ${issue.expected}`;
    if (issue.code === "too_small") return `${field} must be at least ${issue.minimum}`;
    return issue.code === "too_big" ? `${field} must be at most ${issue.maximum}` : `${field} is not valid`;
  });
  throw new IntercomError("invalid_input", `Bad input for ${name}: ${faults.join("; ")}.`, {
    hint: "Correct it and try again.",
  });
}
