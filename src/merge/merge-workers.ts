// `intercom merge`: merges workers one after another, and then closes those that were merged.

import { type ErrorCode, IntercomError, toIntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { flag, hint, joinHints, step } from "../base/next-step.ts";
import { cleanLabel } from "../base/text.ts";
import { assertGitCanMerge } from "../git/merge-settings.ts";
import type { Worker } from "../ledger/workers.ts";
import { closeAnywhere, forgetAnywhere } from "../remote/anywhere.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinatorIfPlaced } from "../team/coordinator.ts";
import { logged } from "../team/log.ts";
import { requireWorker } from "../team/names.ts";
import type { ClosedWorker } from "../worker/close/close.ts";
import { DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import type { Forgotten } from "../worker/forget.ts";
import { assertNoOpenTask } from "../worker/slot.ts";
import { requireWorktree } from "./commit-work.ts";
import { type MergedWork, type MergeOptions, mergeWorker } from "./merge-worker.ts";
import { siteOf } from "./site.ts";

export interface MergedWorker extends MergedWork {
  /** Both are null without `close`. */
  readonly closed: ClosedWorker | null;
  readonly forgotten: Forgotten | null;
}

export interface MergeRequest extends MergeOptions {
  readonly names: readonly string[];
}

/** A worker that was merged has a failure too if it could not be closed. */
interface Ending {
  readonly name: string;
  readonly merged?: MergedWorker;
  readonly failure?: IntercomError;
}

/**
 * It stops at the first worker that can't be merged, as a later one may rely on it. A worker that is merged already is
 * passed over, so that the same command can be given again. `render` words a merged worker for a failure's message.
 */
export async function mergeWorkers(
  context: Context,
  request: MergeRequest,
  render: (merged: MergedWorker) => string,
): Promise<MergedWorker[]> {
  const { names: _names, ...options } = request;
  const workers = workersToMerge(context, request);
  const [site] = await Promise.all([siteOf(context), assertGitCanMerge(context.runtime, context.team.root)]);
  let endings: Ending[] = [];
  for (const { id: workerId, name } of workers) {
    const entry = { action: "merge", subject: name, workerId, overrides: options.check ? ["--check"] : [] };
    try {
      const work = await context.fork((fork) =>
        logged(fork, entry, () => mergeWorker(fork, site, requireWorker(fork, workerId), options)),
      );
      endings.push({ name, merged: { ...work, closed: null, forgotten: null } });
    } catch (error) {
      endings.push({ name, failure: naming(name, toIntercomError(error)) });
      break;
    }
  }
  if (options.close && !context.signal?.aborted)
    endings = await Promise.all(endings.map((each) => dismiss(context, each)));

  const untried = workers.slice(endings.length).map(({ name }) => name);
  const failure = failureOf(endings, untried, options, render);
  if (failure) throw failure;
  const merged = endings.flatMap((each) => each.merged ?? []);
  if (options.close || merged.some(({ alreadyMerged }) => !alreadyMerged)) return merged;
  throw new IntercomError("nothing_to_merge", merged.map(render).join("\n"), {
    hint: hint`${step("merge", { names: merged.map(({ name }) => name), into: options.into, close: true })} closes and forgets what is merged.`,
    details: { workers: merged },
  });
}

/** Refuses bad input, and any wrong name, before anything is merged. */
function workersToMerge(context: Context, { names, into, check, head, commitAll }: MergeRequest): Worker[] {
  if (names.length === 0) {
    throw new IntercomError("usage", "No worker was named.", { hint: "Give one or more names." });
  }
  if (head !== undefined && (names.length > 1 || commitAll)) {
    throw new IntercomError("usage", "A commit can be named only for one worker, whose work is committed already.", {
      hint: hint`Leave out ${flag("merge", "head")}.`,
    });
  }
  if (into !== undefined) cleanLabel("branch", into, LIMITS.titleCharacters);
  if (check !== undefined && (check.trim() === "" || check.includes("\0"))) {
    throw new IntercomError("invalid_input", "The check is empty, or holds a NUL character.", {
      hint: "Give a shell line, or leave it out to use the configured check.",
    });
  }
  const workers = names.map((name) => requireWorker(context, name));
  for (const worker of workers) {
    assertNoOpenTask(context, worker);
    requireWorktree(worker);
  }
  return [...new Map(workers.map((worker) => [worker.id, worker])).values()];
}

/** These come from shared code, which says neither whose merge they stopped nor that they did. */
const UNNAMED: readonly ErrorCode[] = ["wrong_state", "cancelled", "untrusted", "not_found", "program_not_found"];

function naming(name: string, error: IntercomError): IntercomError {
  return UNNAMED.includes(error.code) ? error.with({ message: `${name} was not merged. ${error.message}` }) : error;
}

async function dismiss(context: Context, ending: Ending): Promise<Ending> {
  let { merged } = ending;
  if (merged === undefined) return ending;
  const { id: workerId, name } = merged;

  const take = <T>(action: string, work: (fork: Context, worker: Worker) => Promise<T>): Promise<T> =>
    context.fork((fork) =>
      logged(fork, { action, subject: name, workerId }, () => work(fork, requireWorker(fork, workerId))),
    );
  try {
    const closed = await take("worker close", async (fork, worker) => {
      await claimCoordinatorIfPlaced(fork);
      return closeAnywhere(fork, worker, { timeoutMs: DEFAULT_TIMEOUT_S * 1000, noHandoff: false, ignore: [] });
    });
    merged = { ...merged, closed };
    return { name, merged: { ...merged, forgotten: await take("worker forget", forgetAnywhere) } };
  } catch (error) {
    const failure = toIntercomError(error);
    const message = `${name} is merged, but was not ${merged.closed ? "forgotten" : "closed"}: ${failure.message}`;
    const advice = merged.closed
      ? failure.advice
      : hint`Its close is ${step("worker close", { names: [name] })}. ${failure.advice}`;
    return { name, merged, failure: failure.with({ message, hint: advice }) };
  }
}

/** One error that gives every worker's outcome. Its code is that of an unknown outcome, or else of the refused merge. */
function failureOf(
  endings: readonly Ending[],
  untried: readonly string[],
  options: MergeOptions,
  render: (merged: MergedWorker) => string,
): IntercomError | undefined {
  const failures = endings.flatMap(({ failure }) => failure ?? []);
  const chosen = failures.find(({ kind }) => kind === "unknown_outcome") ?? failures.at(-1);
  const merged = endings.flatMap((each) => each.merged ?? []);
  if (chosen === undefined || merged.length + untried.length === 0) return chosen;
  const lines = endings.flatMap(({ merged, failure }) => [merged && render(merged), failure?.message]);
  const rest = untried.length > 0 ? [hint`For the rest, give ${step("merge", { names: untried, ...options })}.`] : [];
  const outcomes = endings.map(({ name, merged: result, failure }) => ({
    name,
    ok: failure === undefined,
    ...(result && { result }),
    ...(failure && { error: failure.toJSON() }),
  }));
  return chosen.with({
    message: [...lines, untried.length > 0 && `Not tried: ${untried.join(", ")}.`].filter(Boolean).join("\n"),
    hint: joinHints([...failures.map(({ advice }) => advice), ...rest], "\n"),
    details: { ...chosen.details, outcomes, untried },
  });
}
