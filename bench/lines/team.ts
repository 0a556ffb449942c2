import { interleave, type Result } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

const WORKERS = 20;
const APP_GRACE_MS = 1000;

export async function team(stage: Stage): Promise<Result[]> {
  const actor = await stage.actor();
  const { library, bare } = await interleave(
    { rounds: 5, warmUp: 1 },
    { library: () => actor("team", WORKERS), bare: () => actor("bareTeam", WORKERS) },
  );
  return [
    {
      work: "Start, then close, 20 workers",
      unit: "ms",
      samples: library,
      baseline: { name: "`terminal.run`, `terminal.kill`", samples: bare },
      target: { text: "≤ 1.5× + 1 s", holds: (median, baseline) => median <= 1.5 * baseline + APP_GRACE_MS },
    },
  ];
}
