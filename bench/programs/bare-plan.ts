// A plan as a plain script: the same worktrees, starts, commits, checks and merges, with no record and no safeguard.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { pollUntil } from "../../src/base/wait.ts";
import { bareCore } from "./bare-core.ts";

export interface BarePlan {
  /** The tasks of a chain follow each other, and the chains run at once. */
  readonly chains: readonly (readonly string[])[];
  readonly author: readonly string[];
  readonly check: string;
  /** Its worktrees go here, beside the one named `check`. */
  readonly folder: string;
}

const COMMIT = 'git -C "$1" add --all && git -C "$1" commit --quiet --message Work';
const MERGE = `set -e
H=$(git -C "$1" rev-parse HEAD) T=$(git rev-parse main)
M=$(git commit-tree $(git merge-tree --write-tree --name-only --no-messages $T $H) -p $T -p $H -m Merge)
git -C "$2" checkout --quiet --force --detach $M
git -C "$2" clean -ffdq
(cd "$2" && sh -c "$3")
git -C "$2" diff --quiet $M
git update-index -q --refresh
git read-tree -m -u $T $M
git update-ref refs/heads/main $M $T`;

const shell = (script: string, ...args: string[]): Promise<unknown> =>
  promisify(execFile)("sh", ["-c", script, "sh", ...args]);

export async function barePlan({ chains, author, check, folder }: BarePlan): Promise<void> {
  const core = await bareCore();
  // Git can't add and remove worktrees at once, and merges must take turns.
  const [inWorktreeTurn, inMergeTurn] = [turns(), turns()];
  const ends: Promise<unknown>[] = [];
  const runChain = async (names: readonly string[]): Promise<void> => {
    for (const name of names) {
      const cwd = join(folder, name);
      await inWorktreeTurn(() => shell('git worktree add --quiet --no-checkout -b "$1" "$2" main', name, cwd));
      await shell('git -C "$1" reset --quiet --hard', cwd);
      const { address } = await core.call<{ address: string }>("terminal.run", { argv: author, cwd });
      await pollUntil(() => existsSync(join(cwd, `${name}.txt`)) || undefined, 60_000);
      await shell(COMMIT, cwd);
      await inMergeTurn(() => shell(MERGE, cwd, join(folder, "check"), check));
      const remove = (): Promise<unknown> => shell('git worktree remove "$2" && git branch --quiet -D "$1"', name, cwd);
      ends.push(core.call("terminal.kill", { terminal: address }).then(() => inWorktreeTurn(remove)));
    }
  };
  await Promise.all(chains.map(runChain));
  await Promise.all(ends);
  core.close();
}

function turns(): (work: () => Promise<unknown>) => Promise<unknown> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    last = last.then(work);
    return last;
  };
}
