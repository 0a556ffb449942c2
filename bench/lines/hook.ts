import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const EVENT = JSON.stringify({ hook_event_name: "PostToolUse", session_id: "5f0c1c1e-0000-4000-8000-000000000000" });

/** The hook that an agent waits for after each tool call, from inside a worker. */
export async function hook(stage: Stage): Promise<Result[]> {
  await stage.addWorkers(19);
  const worker = await stage.actor("agent");
  const { bare, called } = await interleave(
    { rounds: 100, warmUp: 3 },
    {
      bare: () => worker("run", ["-e", "0"], EVENT),
      called: () => worker("run", [CLI, "hook", "claude"], EVENT),
    },
  );
  const baseline = { name: "`node -e 0`", samples: bare };
  return [{ work: "A hook with no mail waiting", unit: "ms", samples: called, baseline, target: atMostTimes(1.5) }];
}
