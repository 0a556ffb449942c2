import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

export async function command(stage: Stage): Promise<Result[]> {
  await stage.addWorkers(20);
  const actor = await stage.actor();
  const { bare, status, rename } = await interleave(
    { rounds: 100, warmUp: 3 },
    {
      bare: () => actor("run", ["-e", "0"]),
      status: () => actor("run", [CLI, "status"]),
      rename: (round) => actor("run", [CLI, "tab", "rename", "w7", `title ${round}`]),
    },
  );
  const against = { unit: "ms", baseline: { name: "`node -e 0`", samples: bare }, target: atMostTimes(2.2) } as const;
  return [
    { work: "`intercom status`, 20 workers", samples: status, ...against },
    { work: "`intercom tab rename`, 20 workers", samples: rename, ...against },
  ];
}
