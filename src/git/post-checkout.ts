// Runs the repository's post-checkout hook as `git worktree add` would, but apart from the checkout: a hook that fails
// leaves a worktree that is whole, so it is only a warning.
import { hasCode } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { CHECKOUT_TIMEOUT_MS } from "./check-out.ts";
import { type GitOptions, git, gitResult, type RegisteredTree } from "./git.ts";
import { commitOf } from "./repository.ts";

const SHOWN_CHARACTERS = 400;

/** `git hook run` needs git 2.36. An alias gives the hook git's own shell too, and git ends it when git is ended. */
const RUN_HOOK = ["-c", "alias.intercom-hook=!unset GIT_DIR GIT_WORK_TREE; exec", "intercom-hook"];

/** `runtime` must have hooks on, or the hook's place can't be read. Returns warnings. */
export async function runPostCheckout(
  runtime: Runtime,
  root: string,
  tree: RegisteredTree,
  { skip, signal }: Pick<GitOptions, "signal"> & { readonly skip: boolean },
): Promise<string[]> {
  const where = await git(runtime, root, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
  const hook = findProgram(runtime, `${where.slice(0, -1)}/post-checkout`);
  if (hook === undefined) return [];
  const subject = `The post-checkout hook, ${printableLine(hook)},`;
  if (skip) {
    return [`${subject} was not run, as an agent asked for this worktree. What it must do belongs in worktree.setup.`];
  }
  const commit = await commitOf(runtime, tree, "HEAD");
  const args = [...RUN_HOOK, hook, "0".repeat(commit.length), commit, "1"];
  try {
    const { code, stdout, stderr } = await gitResult(runtime, tree.path, args, {
      signal,
      timeoutMs: CHECKOUT_TIMEOUT_MS,
    });
    const said = printableLine((stdout + stderr).trim().slice(-SHOWN_CHARACTERS));
    return code === 0 ? [] : [`${subject} failed with exit code ${code}${said ? `: ${said}` : "."}`];
  } catch (error) {
    if (!hasCode(error, "wrong_state")) throw error;
    return [`${subject} did not finish.`];
  }
}
