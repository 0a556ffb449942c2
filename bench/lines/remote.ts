import { setTimeout as sleep } from "node:timers/promises";
import { REMOTE_ARGS } from "../../src/remote/protocol.ts";
import { atMostTimes, interleave, type Result } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const ROUNDS = { rounds: 40, warmUp: 5 };
/** A call that an ended wait has given up is over by then. */
const PAUSE_MS = 200;
/** An answer that takes this long misses the reply of the call that brought the question, and needs its own. */
const THINK_MS = 400;

export async function remote(stage: Stage): Promise<Result[]> {
  await stage.addMachines(["box"]);
  const [worker, lead] = [await stage.actor("far", "box"), await stage.actor()];
  const afterPause = (take: () => Promise<number>) => (): Promise<number> => sleep(PAUSE_MS).then(take);
  const [{ bare, ask, send, slow }] = await Promise.all([
    interleave(ROUNDS, {
      bare: afterPause(() => lead("bareExecs", "box", [CLI, ...REMOTE_ARGS])),
      ask: afterPause(() => lead("ask", "far")),
      send: afterPause(() => lead("sendAndWait", "far")),
      slow: afterPause(() => lead("askSlowly", "far", THINK_MS)),
    }),
    worker("replyToAll", 3 * (ROUNDS.rounds + ROUNDS.warmUp)),
  ]);
  const compared = {
    unit: "ms",
    baseline: { name: "two bare `machine.exec`", samples: bare },
    target: atMostTimes(1.5),
  } as const;
  return [
    { work: "`ask` a worker on another machine", samples: ask, ...compared },
    { work: "`send` to it, and `wait` for its reply", samples: send, ...compared },
    { work: `\`ask\` it, less the ${THINK_MS} ms that it takes to answer`, samples: slow, ...compared },
  ];
}
