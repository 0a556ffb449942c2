// Runs git in a person's checkout, where a command that is cut short would leave half of its files written.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import type { Environment, Runtime } from "../base/runtime.ts";
import { type GitResult, gitFailure, type RegisteredTree, startGit } from "./git.ts";

/** Long enough for a filter that downloads large files. */
const TIMEOUT_MS = 600_000;

export interface SteadyOptions {
  /** One character for each byte, like the output. */
  readonly input?: string | undefined;
  readonly env?: Environment | undefined;
  /** Each is given with `-c`. */
  readonly settings?: readonly string[] | undefined;
}

/** Returns git's output with one character for each byte, as a file's name need not be UTF-8. Any failure throws. */
export async function steadyGit(
  runtime: Runtime,
  tree: RegisteredTree,
  args: string[],
  options?: SteadyOptions,
): Promise<string> {
  const { code, stdout, stderr } = await steadyGitResult(runtime, tree, args, options);
  if (code !== 0) throw gitFailure(args, stderr.trim() || `it ended with ${code}`);
  return stdout;
}

/** For a command whose exit code is an answer. If a signal ended git, the code is -1. */
export async function steadyGitResult(
  runtime: Runtime,
  tree: RegisteredTree,
  args: string[],
  options: SteadyOptions = {},
): Promise<GitResult> {
  const child = await startSteadyGit(runtime, tree, args, options);
  child.stdin.end(options.input ?? "", "latin1");
  const timer = setTimeout(() => child.kill(), TIMEOUT_MS);
  try {
    const [stdout, ending] = await Promise.all([buffer(child.stdout), endingOf(child)]);
    return { ...ending, stdout: stdout.toString("latin1") };
  } finally {
    clearTimeout(timer);
  }
}

/** Starts git in a process group of its own, which a Ctrl-C at the terminal does not reach. */
export async function startSteadyGit(
  runtime: Runtime,
  tree: RegisteredTree,
  args: string[],
  { env, settings = [] }: SteadyOptions = {},
): Promise<ChildProcessWithoutNullStreams> {
  const words = [...settings.flatMap((setting) => ["-c", setting]), ...args];
  const child = await startGit(runtime, tree, words, { env, detached: true });
  // Git may end without reading its input. Its exit code says why.
  child.stdin.on("error", () => undefined);
  return child;
}

export async function endingOf(child: ChildProcessWithoutNullStreams): Promise<Omit<GitResult, "stdout">> {
  const [stderr] = await Promise.all([text(child.stderr), once(child, "exit")]);
  const { exitCode, signalCode } = child;
  return exitCode === null ? { code: -1, stderr: `it was ended by ${signalCode}` } : { code: exitCode, stderr };
}

/** Git's output as text, for a reader or for a path that Node is given as a string. */
export function decoded(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}
