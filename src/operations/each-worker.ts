// For the operations that take several workers.
import { IntercomError } from "../base/errors.ts";
import { flag, hint } from "../base/next-step.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinatorIfPlaced } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import { findWorker, requireWorker } from "../team/names.ts";
import { eachTarget } from "../team/targets.ts";

type Action = "worker close" | "worker resume" | "worker forget";

interface Request {
  readonly action: Action;
  readonly names: readonly string[];
  readonly overrides: readonly string[];
  /** The work starts or stops no terminal, so it needs no coordinator. It takes one worker at a time. */
  readonly housekeeping?: true;
}

/** Works on the workers at once. Each gets its own outcome and its own line in the log. */
export async function onEachWorker<Result>(
  context: Context,
  { action, names, overrides, housekeeping }: Request,
  work: (context: Context, worker: Worker) => Promise<Result>,
  render: (result: Result) => string,
): Promise<Result[]> {
  const asked = names.map((given) => {
    const worker = findWorker(context, given);
    return { name: worker?.name ?? given, worker };
  });
  // A worker that is named twice would wait for its own lock, and fail as busy.
  const targets = [...new Map(asked.map((target) => [target.worker?.id ?? target.name, target])).values()];
  if (!housekeeping && targets.some(({ worker }) => worker)) await claimCoordinatorIfPlaced(context);
  return eachTarget(
    context,
    targets,
    (fork, { name, worker }) =>
      logged(fork, { action, subject: name, workerId: worker?.id, overrides }, async () =>
        work(fork, worker ?? requireWorker(fork, name)),
      ),
    (result) => render(result),
    housekeeping && 1,
  );
}

/** The names that were given or, with `all`, the ids of `everyone`. Exactly one of the two must be given. */
export async function chosenWorkers(
  action: Action,
  { names = [], all = false }: { readonly names?: readonly string[] | undefined; readonly all?: boolean | undefined },
  everyone: () => Promise<Worker[]>,
): Promise<readonly string[]> {
  if (all === names.length > 0) {
    throw new IntercomError(
      "usage",
      all ? "Workers were named, and all workers were asked for too." : "No worker was named.",
      {
        hint: hint`Give one or more names, or ${flag(action, "all")}.`,
      },
    );
  }
  return all ? (await everyone()).map(({ id }) => id) : names;
}
