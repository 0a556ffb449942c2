import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const AUTHOR = [process.execPath, fileURLToPath(new URL("../programs/author.mjs", import.meta.url))];
/** The first stands for a small test suite. The second hides none of Intercom's own time. */
const CHECKS = ["sleep 1", "true"];
const CHAINS = 4;
const TASKS_IN_CHAIN = 5;

export async function plan(stage: Stage): Promise<Result[]> {
  stage.makeRepository(1000);
  const [folder, file] = [stage.path("bare"), stage.path("plan.json")];
  stage.git(stage.sandbox.root, "worktree", "add", "--detach", join(folder, "check"));
  const actor = await stage.actor();
  let serial = 0;
  const newChains = (): string[][] =>
    Array.from({ length: CHAINS }, () => Array.from({ length: TASKS_IN_CHAIN }, () => `task${++serial}`));
  const run = (): Promise<number> => {
    const tasks = newChains().flatMap((names) =>
      names.map((name, index) => ({ name, task: "Write it.", role: "author", after: names.slice(0, index).slice(-1) })),
    );
    writeFileSync(file, JSON.stringify({ tasks }));
    return actor("run", [CLI, "run", file, "--auto"]);
  };

  const results: Result[] = [];
  for (const check of CHECKS) {
    stage.configure({ check, roles: { author: { command: AUTHOR } } });
    const { command, bare } = await interleave(
      { rounds: 3, warmUp: 0 },
      { command: run, bare: () => actor("barePlan", { chains: newChains(), author: AUTHOR, check, folder }) },
    );
    results.push({
      work: `\`intercom run\`, 20 tasks, check \`${check}\``,
      unit: "ms",
      samples: command,
      baseline: { name: "The same git steps, checks and starts", samples: bare },
      target: atMostTimes(1.5),
    });
  }
  return results;
}
