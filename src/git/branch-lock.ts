// Moves a branch in two steps, so that a checkout's files can be updated while git holds the branch's lock.
import { createInterface } from "node:readline";
import type { Runtime } from "../base/runtime.ts";
import type { GitResult, RegisteredTree } from "./git.ts";
import { endingOf, startSteadyGit } from "./steady-git.ts";

/** A person's commit holds the same locks for a moment. */
const WAIT_FOR_LOCKS = "core.filesRefLockTimeout=1000";

export interface BranchUpdate {
  readonly ref: string;
  readonly from: string;
  readonly to: string;
  /** For the reflog. */
  readonly message: string;
}

export interface BranchLock {
  /** False if git refused: the branch is not at `from`, or is locked already. */
  readonly isHeld: boolean;
  /** Moves the branch and frees it. */
  commit(): Promise<Omit<GitResult, "stdout">>;
  /** Frees the branch, unmoved. It may be called again, and after `commit`. */
  release(): Promise<Omit<GitResult, "stdout">>;
}

/**
 * If `tree` is on the branch, its HEAD is locked too, so that a commit or a switch there fails.
 * Git frees both locks when its input ends, and so also when this process dies.
 */
export async function lockBranch(runtime: Runtime, tree: RegisteredTree, update: BranchUpdate): Promise<BranchLock> {
  const { ref, from, to, message } = update;
  const args = ["update-ref", "-m", message, "-z", "--stdin"];
  const child = await startSteadyGit(runtime, tree, args, { settings: [WAIT_FOR_LOCKS] });
  const ending = endingOf(child);
  const prepared = new Promise<boolean>((resolve) => {
    createInterface(child.stdout).on("line", (line) => line === "prepare: ok" && resolve(true));
  });
  child.stdin.write(`start\0update ${ref}\0${to}\0${from}\0prepare\0`);
  const end = (lastWords: string): typeof ending => {
    if (child.stdin.writable) child.stdin.end(lastWords);
    return ending;
  };
  return {
    isHeld: await Promise.race([prepared, ending.then(() => false)]),
    commit: () => end("commit\0"),
    release: () => end(""),
  };
}
