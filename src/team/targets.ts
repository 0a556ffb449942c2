import { mapAtOnce } from "../base/at-once.ts";
import { type ErrorReport, IntercomError, toIntercomError } from "../base/errors.ts";
import { joinHints } from "../base/next-step.ts";
import type { Context } from "./context.ts";

/** Each target keeps about four descriptors open, and macOS allows a process 256 by default. */
const TARGETS_AT_ONCE = 32;

export type Outcome<Result> =
  | { readonly name: string; readonly ok: true; readonly result: Result }
  | { readonly name: string; readonly ok: false; readonly error: ErrorReport };

/**
 * Works on several targets at once. A failure of one does not stop the others. If any fails, this throws the error
 * whose outcome is unknown, or else the first. Its `details.outcomes` and its message list every target's outcome,
 * and `render` words the successful ones.
 */
export async function eachTarget<Target extends { readonly name: string }, Result>(
  context: Context,
  targets: readonly Target[],
  work: (context: Context, target: Target) => Promise<Result>,
  render: (result: Result, target: Target) => string,
  atOnce: number = TARGETS_AT_ONCE,
): Promise<Result[]> {
  const [only] = targets;
  if (only && targets.length === 1) return [await work(context, only)];
  const ends = await mapAtOnce(targets, atOnce, async (target) => ({
    target,
    end: await context.fork((fork) => work(fork, target)).catch(toIntercomError),
  }));
  const failures = ends.map(({ end }) => end).filter((end) => end instanceof IntercomError);
  const chosen =
    failures.find((error) => error.changed === "unknown") ??
    failures.find((error) => error.kind === "unknown_outcome") ??
    failures[0];
  if (chosen === undefined) return ends.flatMap(({ end }) => (end instanceof IntercomError ? [] : [end]));

  const outcomes = ends.map(
    ({ target: { name }, end }): Outcome<Result> =>
      end instanceof IntercomError ? { name, ok: false, error: end.toJSON() } : { name, ok: true, result: end },
  );
  const lines = ends.map(({ target, end }) =>
    end instanceof IntercomError ? `${target.name}: ${end.message}` : render(end, target),
  );
  const distinctHints = new Map(failures.map((error) => [error.hint, error.advice]));
  throw chosen.with({
    message: [`${failures.length} of ${ends.length} failed.`, ...lines].join("\n"),
    hint: joinHints([...distinctHints.values()], "\n"),
    details: { ...chosen.details, outcomes },
  });
}
