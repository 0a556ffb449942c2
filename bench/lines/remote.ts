import { setTimeout as sleep } from "node:timers/promises";
import { REMOTE_ARGS } from "../../src/remote/protocol.ts";
import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const ROUNDS = { rounds: 40, warmUp: 5 };
/** A call that an ended wait has given up is over by then. */
const PAUSE_MS = 200;

export async function remote(stage: Stage): Promise<Result[]> {
  await stage.addMachines(["box"]);
  const [worker, lead] = [await stage.actor("far", "box"), await stage.actor()];
  const afterPause = (take: () => Promise<number>) => (): Promise<number> => sleep(PAUSE_MS).then(take);
  const [{ bare, ask, send }] = await Promise.all([
    interleave(ROUNDS, {
      bare: afterPause(() => lead("bareExecs", "box", [CLI, ...REMOTE_ARGS])),
      ask: afterPause(() => lead("ask", "far")),
      send: afterPause(() => lead("sendAndWait", "far")),
    }),
    worker("replyToAll", 2 * (ROUNDS.rounds + ROUNDS.warmUp)),
  ]);
  const compared = {
    unit: "ms",
    baseline: { name: "two bare `machine.exec`", samples: bare },
    target: atMostTimes(1.5),
  } as const;
  return [
    { work: "`ask` a worker on another machine", samples: ask, ...compared },
    { work: "`send` to it, and `wait` for its reply", samples: send, ...compared },
  ];
}
