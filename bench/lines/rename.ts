import { atMostTimes, interleave, type Result } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

export async function rename(stage: Stage): Promise<Result[]> {
  await stage.addWorkers(20);
  // The stand-in app shares core's process, so its reading of one write would be timed as part of the next.
  stage.sandbox.app.pause();
  const actor = await stage.actor();
  const { library, bare } = await interleave(
    { rounds: 500, warmUp: 100 },
    {
      library: (round) => actor("rename", "w20", `title ${round}`),
      bare: (round) => actor("bareRename", `bare ${round}`),
    },
  );
  const baseline = { name: "connect, `hello`, `doc.get`, `doc.set`", samples: bare };
  return [{ work: "Rename in the library", unit: "ms", samples: library, baseline, target: atMostTimes(3) }];
}
