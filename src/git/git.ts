import { realpathSync } from "node:fs";
import { join } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine, shorten } from "../base/text.ts";

/** Settings that turn off all hooks. The file-system monitor ignores `hooksPath`, so it needs its own setting. */
const NO_HOOKS = ["'core.hooksPath=/dev/null'", "'core.fsmonitor='"];

/**
 * Variables that git sets when it runs a hook or an alias. If Intercom is called from one and passed them on, every git
 * command would act on the caller's checkout.
 */
const CHECKOUT_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX|\w+_PATHSPECS)$/;

/** Runs git in `folder` and returns its output. Any failure throws, so it can't be mistaken for empty output. */
export async function git(runtime: Runtime, folder: string, args: string[], timeout: number = 30_000): Promise<string> {
  const program = findProgram(runtime, "git");
  if (program === undefined) {
    throw new IntercomError("program_not_found", "git is not on PATH.", { hint: "Worktrees need git. Install it." });
  }
  const inherited = Object.entries(runtime.env).filter(([name]) => !CHECKOUT_VARIABLES.test(name));
  // Optional locks are off, so that inspecting a worktree can't make a `git commit` in it fail.
  const env = { ...Object.fromEntries(inherited), LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };
  const { execFile } = await import("node:child_process");
  return new Promise((resolve, reject) => {
    execFile(
      program,
      ["-C", folder, ...args],
      { env, timeout, maxBuffer: 256 * 1024 * 1024 },
      (error, stdout, stderr) => {
        if (error === null) return resolve(stdout);
        const reason = error.killed
          ? "it took too long"
          : stderr.trim() || `it ended with ${error.code ?? error.signal}`;
        const message = `git ${args[0]} failed: ${shorten(printableLine(reason), 400).replace(/\.$/, "")}.`;
        reject(
          new IntercomError("wrong_state", message, { hint: "Mend what git names, then try again.", cause: error }),
        );
      },
    ).stdin?.end();
  });
}

/** Whoever git is run for. */
interface GitCaller {
  readonly runtime: Runtime;
  readonly client: { readonly options: { readonly agent?: unknown } };
}

/**
 * The runtime to use for all of a caller's git commands. If the caller is an agent, hooks are turned off: a sandboxed
 * agent can write hooks in the checkout, and they would run outside its sandbox. `GIT_CONFIG_PARAMETERS` is the
 * variable in which git itself passes on `-c` settings.
 */
export function gitRuntime({ runtime, client }: GitCaller): Runtime {
  if (!client.options.agent) return runtime;
  const settings = [runtime.env.GIT_CONFIG_PARAMETERS, ...NO_HOOKS].filter(Boolean).join(" ");
  return { ...runtime, env: { ...runtime.env, GIT_CONFIG_PARAMETERS: settings } };
}

export interface Checkout {
  /** The real path of the checkout's top folder. */
  readonly top: string;
  /** The real path of the `.git` folder that all of a repository's checkouts share. */
  readonly repository: string;
}

export async function checkoutOf(runtime: Runtime, folder: string): Promise<Checkout> {
  const ask = async (option: string): Promise<string> =>
    realpathSync.native((await git(runtime, folder, ["rev-parse", "--path-format=absolute", option])).slice(0, -1));
  const [top, repository] = await Promise.all([ask("--show-toplevel"), ask("--git-common-dir")]);
  return { top, repository };
}

export async function commitOf(runtime: Runtime, folder: string, revision: string): Promise<string> {
  return (await git(runtime, folder, ["rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`])).trim();
}

/** Changed and untracked files, including those that the user's git settings would hide. */
export async function uncommittedFiles(runtime: Runtime, folder: string): Promise<string[]> {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
  return entries(await git(runtime, folder, ["status", ...options])).map((entry) => entry.slice(3));
}

export async function refNames(runtime: Runtime, folder: string, selection: string[]): Promise<string[]> {
  return entries(await git(runtime, folder, ["for-each-ref", "--format=%(refname)", ...selection]), "\n");
}

export async function hasBranch(runtime: Runtime, folder: string, branch: string): Promise<boolean> {
  return (await refNames(runtime, folder, [`refs/heads/${branch}`])).includes(`refs/heads/${branch}`);
}

/** An entry of `git worktree list`. It remains after the checkout's folder has been deleted. */
export interface Registration {
  readonly path: string;
  /** The commit that is checked out, if HEAD is detached. */
  readonly detachedAt: string | undefined;
}

export async function registrations(runtime: Runtime, folder: string): Promise<Registration[]> {
  return entries(await git(runtime, folder, ["worktree", "list", "--porcelain"]), "\n\n").map((block) => {
    const lines = block.split("\n");
    const value = (label: string): string | undefined =>
      lines.find((line) => line.startsWith(`${label} `))?.slice(label.length + 1);
    return { path: join(value("worktree") ?? ""), detachedAt: lines.includes("detached") ? value("HEAD") : undefined };
  });
}

export function entries(output: string, separator: string = "\0"): string[] {
  return output.split(separator).filter((entry) => entry !== "");
}
