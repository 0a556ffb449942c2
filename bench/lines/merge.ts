import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

/** The first stands for a small test suite. The second hides none of Intercom's own time. */
const CHECKS = ["sleep 1", "true"];

/** The same merge as a shell script, in the root. Its arguments are the worker's worktree, the check's, and its line. */
const BARE = `set -e
test -z "$(git -C "$1" status --porcelain --untracked-files=all)"
H=$(git -C "$1" rev-parse HEAD) T=$(git rev-parse main)
git update-ref refs/bare/pin $H
M=$(git commit-tree $(git merge-tree --write-tree --name-only --no-messages $T $H) -p $T -p $H -m Merge)
git -C "$2" checkout --quiet --force --detach $M
git -C "$2" clean -ffdq
(cd "$2" && sh -c "$3")
git -C "$2" diff --quiet $M
git worktree list --porcelain >/dev/null
git diff-tree -r $T $M >/dev/null
git update-index -q --refresh
git read-tree -m -u $T $M
git update-ref refs/heads/main $M $T
test $(git rev-parse main) = $M
test -z "$(git status --porcelain)"`;

export async function merge(stage: Stage): Promise<Result[]> {
  const { root } = stage.sandbox;
  stage.makeRepository(10_000);
  const checkTree = stage.path("bare-check");
  stage.git(root, "worktree", "add", "--detach", checkTree);
  const { worktree } = await stage.intercom.startWorker({ name: "api", worktree: true, argv: ["cat"] });
  if (!worktree) throw new Error("The worker has no worktree.");
  const change = (text: string): void => {
    for (const folder of ["d1", "d2", "d3"]) writeFileSync(join(worktree.path, folder, "f0"), text);
    stage.git(worktree.path, "commit", "--quiet", "--all", "--message", text);
  };

  const actor = await stage.actor();
  const results: Result[] = [];
  for (const check of CHECKS) {
    const { command, bare, start } = await interleave(
      { rounds: 10, warmUp: 1 },
      {
        command: (round) => {
          change(`${check}: command ${round}`);
          return actor("run", [CLI, "merge", "api", "--check", check]);
        },
        bare: (round) => {
          change(`${check}: bare ${round}`);
          return actor("shell", BARE, [worktree.path, checkTree, check]);
        },
        // The cheapest command that finds its team and opens the ledger.
        start: () => actor("run", [CLI, "history"]),
      },
    );
    results.push({
      work: `\`intercom merge\` less a command's start, 10,000 files, check \`${check}\``,
      unit: "ms",
      samples: command.map((ms, round) => ms - (start[round] ?? 0)),
      baseline: { name: "The git steps and the check, in `sh`", samples: bare },
      target: atMostTimes(1.5),
    });
  }
  return results;
}
