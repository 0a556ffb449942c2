// Finds the checkout that a team works in, or says why git can't use it.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode, IntercomError, messageOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { gitResult } from "./git.ts";
import { type Checkout, checkoutOf } from "./repository.ts";

/** The first with `rev-parse --path-format`. */
const OLDEST_GIT = { major: 2, minor: 31 };

export async function projectCheckout(runtime: Runtime, root: string): Promise<Checkout> {
  return checkoutOf(runtime, root).catch(async (cause: unknown) => {
    if (hasCode(cause, "program_not_found")) throw cause;
    const [why, hint] = await obstacle(runtime, root, messageOf(cause));
    throw new IntercomError("invalid_input", `A worktree needs ${why}`, { hint, cause });
  });
}

/** The nearest folder, at or above this one, that has a `.git`. Git is not asked, so nothing in that folder is read. */
export function enclosingCheckout(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : enclosingCheckout(dirname(folder));
}

async function obstacle(runtime: Runtime, root: string, failure: string): Promise<[why: string, hint: string]> {
  const ask = async (folder: string, ...args: string[]): Promise<string> =>
    (await gitResult(runtime, folder, args)).stdout.trim();
  const [version = "", major, minor] = /(\d+)\.(\d+)\S*/.exec(await ask(runtime.cwd, "version")) ?? [];
  if ((Number(major) - OLDEST_GIT.major || Number(minor) - OLDEST_GIT.minor) < 0) {
    return [`git ${OLDEST_GIT.major}.${OLDEST_GIT.minor} or later, and this is ${version}.`, "Upgrade git."];
  }
  if (!existsSync(root)) return [`the team's root, and ${root} is gone.`, "Move it back, or leave a link there."];
  const [bare, inGitFolder] = (await ask(root, "rev-parse", "--is-bare-repository", "--is-inside-git-dir")).split("\n");
  if (bare === "true" || inGitFolder === "true") {
    return [
      `a checkout at ${root}, which is ${bare === "true" ? "a bare repository" : "inside git's own folder"}.`,
      "Give the command in one of the repository's checkouts. `git worktree list` shows them.",
    ];
  }
  const top = enclosingCheckout(root);
  if (top === undefined) {
    return [
      `a git repository at ${root}. ${failure}`,
      "Run `git init` and make a first commit, or start the worker without a worktree.",
    ];
  }
  // Git has no exit code for this refusal, but names the setting that lifts it.
  if ((await gitResult(runtime, root, ["rev-parse"])).stderr.includes("safe.directory")) {
    return [
      `a repository that git trusts, and ${top} belongs to another user.`,
      `If you trust that user, run \`git config --global --add safe.directory ${shellWord(top)}\`.`,
    ];
  }
  return [
    `a repository that git can read at ${top}. ${failure}`,
    "Mend what git names. If this is a linked worktree whose repository has moved, run `git worktree repair` there.",
  ];
}
