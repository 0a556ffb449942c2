// Runs git. Every call of Intercom's starts here.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { cancelled, IntercomError } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Environment, Runtime } from "../base/runtime.ts";
import { printableLine, shorten } from "../base/text.ts";

/** Settings that turn off all hooks. The file-system monitor ignores `hooksPath`, so it needs its own setting. */
const NO_HOOKS = ["'core.hooksPath=/dev/null'", "'core.fsmonitor='"];

/** Variables that git sets when it runs a hook or an alias. They make every git command act on the caller's checkout. */
export const CHECKOUT_VARIABLES: readonly string[] = [
  ...["DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "COMMON_DIR", "NAMESPACE", "PREFIX", "CONFIG"],
  ...["OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE"],
  ...["LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"],
].map((name) => `GIT_${name}`);

/**
 * A worktree as its repository has registered it. Its own `.git` file is never read, and no hook runs there: a
 * sandboxed worker can write both, and what they name would run outside its sandbox.
 */
export interface RegisteredTree {
  readonly path: string;
  /** Its folder under the repository's `worktrees/`. */
  readonly gitDir: string;
  /** The `.git` folder that all of the repository's checkouts share. */
  readonly repository: string;
}

/** Where git runs: a folder of the user's, in which git finds the repository, or a worktree of Intercom's. */
export type GitPlace = string | RegisteredTree;

export interface GitOptions {
  /** 30 s by default. */
  readonly timeoutMs?: number | undefined;
  /** Ends git, and throws `cancelled`. */
  readonly signal?: AbortSignal | undefined;
  readonly input?: string | undefined;
  readonly env?: Environment | undefined;
  /** Called once git is running. It must not throw. */
  readonly onSpawn?: ((pid: number) => void) | undefined;
}

export interface GitResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs git and returns its output. Any failure throws, so it can't be mistaken for empty output. */
export async function git(runtime: Runtime, place: GitPlace, args: string[], options?: GitOptions): Promise<string> {
  const { code, stdout, stderr } = await gitResult(runtime, place, args, options);
  if (code !== 0) throw gitFailure(args, stderr.trim() || `it ended with ${code}`);
  return stdout;
}

/** For a command whose exit code is an answer. It throws only if git didn't end by itself. */
export async function gitResult(
  runtime: Runtime,
  place: GitPlace,
  args: string[],
  { timeoutMs = 30_000, signal, input, env, onSpawn }: GitOptions = {},
): Promise<GitResult> {
  const { execFile } = await import("node:child_process");
  const call = invocation(runtime, place, args, env);
  if (signal?.aborted) throw cancelled();
  return new Promise((resolve, reject) => {
    const options = { env: call.env, timeout: timeoutMs, maxBuffer: 256 * 1024 * 1024 };
    const child = execFile(call.program, call.args, options, (error, stdout, stderr) => {
      signal?.removeEventListener("abort", end);
      const code = error === null ? 0 : error.code;
      if (signal?.aborted) return reject(cancelled());
      if (typeof code === "number" && !error?.killed) return resolve({ code, stdout, stderr });
      reject(gitFailure(args, error?.killed ? "it took too long" : `it ended with ${code ?? error?.signal}`, error));
    });
    // The promise settles only once git has ended, so that nothing is tidied up while it still writes.
    const end = (): void => {
      child.kill();
      // A filter or a hook that outlives git would keep these open.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    signal?.addEventListener("abort", end);
    if (child.pid !== undefined) onSpawn?.(child.pid);
    // Git may end without reading its input. Its exit code says why.
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/** Starts git for a dialogue on its standard input and output. If `detached`, it has a process group of its own. */
export async function startGit(
  runtime: Runtime,
  place: GitPlace,
  args: string[],
  { env, detached = false }: { readonly env?: Environment | undefined; readonly detached?: boolean } = {},
): Promise<ChildProcessWithoutNullStreams> {
  const { spawn } = await import("node:child_process");
  const call = invocation(runtime, place, args, env);
  return spawn(call.program, call.args, { env: call.env, detached, windowsHide: true });
}

export function gitFailure(args: readonly string[], reason: string, cause?: unknown): IntercomError {
  const message = `git ${args[0]} failed: ${shorten(printableLine(reason), 400).replace(/\.$/, "")}.`;
  return new IntercomError("wrong_state", message, { hint: "Mend what git names, then try again.", cause });
}

function invocation(
  runtime: Runtime,
  place: GitPlace,
  args: readonly string[],
  extra?: Environment,
): { program: string; args: string[]; env: Environment } {
  const program = findProgram(runtime, "git");
  if (program === undefined) {
    throw new IntercomError("program_not_found", "git is not on PATH.", { hint: "Worktrees need git. Install it." });
  }
  const isFolder = typeof place === "string";
  const { env: callers } = isFolder ? runtime : withoutHooks(runtime);
  const env = {
    ...Object.fromEntries(Object.entries(callers).filter(([name]) => !CHECKOUT_VARIABLES.includes(name))),
    ...(!isFolder && { GIT_DIR: place.gitDir, GIT_COMMON_DIR: place.repository, GIT_WORK_TREE: place.path }),
    LC_ALL: "C",
    // Optional locks are off, so that inspecting a worktree can't make a `git commit` in it fail.
    GIT_OPTIONAL_LOCKS: "0",
    GIT_TERMINAL_PROMPT: "0",
    ...extra,
  };
  return { program, args: ["-C", isFolder ? place : place.path, ...args], env };
}

/** `GIT_CONFIG_PARAMETERS` is the variable in which git itself passes on `-c` settings. */
export function withoutHooks(runtime: Runtime): Runtime {
  const settings = [runtime.env.GIT_CONFIG_PARAMETERS, ...NO_HOOKS].filter(Boolean).join(" ");
  return { ...runtime, env: { ...runtime.env, GIT_CONFIG_PARAMETERS: settings } };
}

/** Whoever git is run for. */
interface GitCaller {
  readonly runtime: Runtime;
  readonly client: { readonly options: { readonly agent?: unknown } };
}

/**
 * The runtime to use for all of a caller's git commands. If the caller is an agent, hooks are turned off: a sandboxed
 * agent can write hooks in the checkout, and they would run outside its sandbox.
 */
export function gitRuntime({ runtime, client }: GitCaller): Runtime {
  return client.options.agent ? withoutHooks(runtime) : runtime;
}

export function entries(output: string, separator: string = "\0"): string[] {
  return output.split(separator).filter((entry) => entry !== "");
}
