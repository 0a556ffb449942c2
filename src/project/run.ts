// Runs a project's `setup` or `check`.
import { join } from "node:path";
import { monotonicMs } from "../base/clock.ts";
import { cancelled, hasCode, IntercomError, messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { formatBytes } from "../base/limits.ts";
import { findProgram } from "../base/programs.ts";
import { formatAge, plural, printableLine, shorten } from "../base/text.ts";
import { Wakeup } from "../base/wait.ts";
import { type Exit, type Group, startGroup } from "../process/group.ts";
import type { ClientOptions } from "../team/client.ts";
import { realFolder } from "../team/root.ts";
import { inheritedByCommands } from "./environment.ts";
import { newLogPath } from "./logs.ts";
import { OUTPUT_BYTES, Output } from "./output.ts";
import { type ProjectScope, workSettings } from "./settings.ts";

const FIRST_PROGRESS_MS = 2000;
const PROGRESS_GAP_MS = 15_000;
/** A helper such as a compiler's service ends by itself just after its parent, and was not left behind. */
const STRAGGLER_MS = 500;
const NAMED_PROCESSES = 3;

const TITLES = { setup: "The set-up", check: "The check" } as const;

export interface CommandRequest {
  readonly kind: keyof typeof TITLES;
  /** A line for `/bin/sh`. The caller has made sure that it is the user's own, or trusted. */
  readonly line: string;
  readonly folder: string;
  readonly port: number;
  /** The worker whose logs this one is kept with. */
  readonly workerId: string;
  /** What the folder holds, for the log and the progress. One merge may run the same line on several commits. */
  readonly subject?: string;
}

export interface CommandRun {
  /** It exited with 0 by itself, within the limits. */
  readonly ok: boolean;
  /** Null if a signal or a limit ended it. */
  readonly exitCode: number | null;
  /** How it ended, to follow its name in a sentence: "exited with 1". */
  readonly ending: string;
  /** Sentences about processes that it left behind. Show them even if it passed. */
  readonly warnings: readonly string[];
  /** The path of its whole output. */
  readonly log: string;
  /** The end of its output, safe to print and to mail. */
  readonly tail: string;
}

export interface RunScope extends ProjectScope {
  readonly signal: AbortSignal | undefined;
  readonly client: { readonly options: ClientOptions };
}

type Outcome = Pick<CommandRun, "exitCode" | "ending" | "warnings">;

/** Returns or throws only once the command and all that it started have been ended. A cancel throws `cancelled`. */
export async function runProjectCommand(scope: RunScope, request: CommandRequest): Promise<CommandRun> {
  const { runtime, ledger, signal } = scope;
  const { wrapper, checkTimeoutMs } = workSettings(scope);
  if (runtime.platform === "win32") throw needsProcessGroups(request);
  const argv = [...locateWrapper(scope, wrapper), "/bin/sh", "-c", "--", request.line];
  const cwd = realFolder(runtime, request.folder, "worktree");
  // Without HC_SOCKET, a test suite that uses herdr would find the user's own core at its default path.
  const noCore = join(ledger.stateDir, `${newId("no-core-")}.sock`);
  const env = { ...inheritedByCommands(runtime.env), PWD: cwd, HC_SOCKET: noCore, INTERCOM_PORT: String(request.port) };
  if (signal?.aborted) throw cancelled();

  const log = newLogPath(scope, request.workerId, request.kind);
  const output = openOutput(log);
  const stopProgress = showProgress(scope, request, log, output);
  try {
    output.note(`${titleOf(request)}, in ${cwd}: ${printableLine(request.line)}`);
    const supervised = await startGroup(runtime, { argv, cwd, env, mark: noCore, output: output.descriptor })
      .then((group) => supervise(group, output, request, checkTimeoutMs, signal))
      .finally(() => output.drain());
    const outcome = withOutputFaults(supervised, output, request);
    output.note([`${TITLES[request.kind]} ${outcome.ending}.`, ...outcome.warnings].join(" "));
    if (output.fault) throw logFault(log, output.fault);
    return { ok: outcome.exitCode === 0, ...outcome, log, tail: output.tail };
  } catch (error) {
    if (hasCode(error, "cancelled")) output.note(`${TITLES[request.kind]} was cancelled.`);
    throw error;
  } finally {
    stopProgress();
    output.close();
  }
}

/** A flood can end by itself before it is noticed. It still fails, so that the result doesn't depend on timing. */
function withOutputFaults(outcome: Outcome, { flooded, heldOpen }: Output, { kind }: CommandRequest): Outcome {
  const flood = `wrote more than the limit of ${formatBytes(OUTPUT_BYTES)} of output, and was ended`;
  const holder = `${TITLES[kind]} left a process that still has its output open. Intercom has not been able to end it.`;
  return {
    ...outcome,
    ...(flooded && { exitCode: null, ending: flood }),
    ...(heldOpen && { warnings: [...outcome.warnings, holder] }),
  };
}

async function supervise(
  group: Group,
  output: Output,
  { kind }: CommandRequest,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Outcome> {
  const stopped = new Wakeup();
  let exit: Exit | undefined;
  group.exited.then((how) => {
    exit = how;
    stopped.notify();
  });
  output.full.then(stopped.notify);
  try {
    await stopped.wait(timeoutMs, signal);
  } catch (error) {
    await group.end();
    throw error;
  }
  // An exit that Intercom causes from here on is not the command's own answer, even if its code is 0.
  const own = exit;
  const left = own ? await group.remaining(STRAGGLER_MS) : [];
  const survivors = await group.end();
  return {
    exitCode: own?.code ?? null,
    ending: own
      ? describeExit(own)
      : `took longer than checkTimeout (${plural(timeoutMs / 1000, "second")}), and was ended`,
    warnings: describeLeftovers(TITLES[kind], left, survivors),
  };
}

function describeExit({ code, signal }: Exit): string {
  return code === null ? `was ended by ${signal}` : `exited with ${code}`;
}

function describeLeftovers(title: string, left: readonly string[], survivors: readonly number[]): string[] {
  if (survivors.length > 0) return [`${title} left processes that could not be ended: ${survivors.join(", ")}.`];
  if (left.length === 0) return [];
  const named = left.slice(0, NAMED_PROCESSES).map((command) => shorten(printableLine(command), 80));
  const more = left.length > named.length ? `, and ${left.length - named.length} more` : "";
  return [`${title} left processes running, which Intercom ended: ${named.join(", ")}${more}.`];
}

function titleOf({ kind, subject }: CommandRequest): string {
  return subject === undefined ? TITLES[kind] : `${TITLES[kind]} of ${printableLine(subject)}`;
}

/** Says nothing about a quick command. Returns the function that stops it. */
function showProgress({ client }: RunScope, request: CommandRequest, log: string, output: Output): () => void {
  const { onProgress } = client.options;
  if (!onProgress) return () => undefined;
  const title = titleOf(request);
  const startedMs = monotonicMs();
  let timer = setTimeout(() => {
    onProgress(`${title} is running: ${shorten(printableLine(request.line), 80)}\nIts log is ${log}`);
    timer = setInterval(() => {
      const lastLine = shorten(printableLine(output.tail.split("\n").at(-1) ?? ""), 80);
      onProgress(`${title} has run for ${formatAge(monotonicMs() - startedMs)}${lastLine ? `: ${lastLine}` : "."}`);
    }, PROGRESS_GAP_MS);
  }, FIRST_PROGRESS_MS);
  return () => clearTimeout(timer);
}

/** It is looked for from the root of the file system, so that a relative entry of `PATH` finds no worker's file. */
function locateWrapper({ runtime }: RunScope, [program, ...args]: readonly string[]): string[] {
  if (program === undefined) return [];
  const path = findProgram(runtime, program, "/");
  if (path) return [path, ...args];
  throw new IntercomError(
    "program_not_found",
    `The program of commands.wrapper, ${printableLine(program)}, was not found.`,
    {
      hint: "Install it, or correct commands.wrapper in your own configuration. No command runs without it.",
    },
  );
}

function openOutput(log: string): Output {
  try {
    return new Output(log);
  } catch (error) {
    throw logFault(log, error);
  }
}

function logFault(log: string, cause: unknown): IntercomError {
  return new IntercomError(
    "ledger_unavailable",
    `The log ${log} can't be written: ${printableLine(messageOf(cause))}.`,
    {
      hint: "Check that you may write to its folder and that its disk has space, then give the command again.",
      cause,
    },
  );
}

function needsProcessGroups({ kind }: CommandRequest): IntercomError {
  return new IntercomError("unsupported_platform", `${TITLES[kind]} needs a process group, which Windows lacks.`, {
    hint: "Run the team under WSL.",
  });
}
