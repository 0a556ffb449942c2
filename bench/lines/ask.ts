import { atMostTimes, type Result } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

const WARM_UP = 100;
const COUNT = WARM_UP + 400;

export async function ask(stage: Stage): Promise<Result[]> {
  const [answerer, asker] = [await stage.actor("reader"), await stage.actor()];
  const [hops, roundTrips] = await Promise.all([answerer("answerAll", COUNT), asker("askTimes", "reader", COUNT, 18)]);
  return [
    {
      work: "`ask` a waiting worker, and get its `reply`",
      unit: "ms",
      samples: roundTrips.slice(WARM_UP),
      baseline: { name: "a `send` to it", samples: hops.slice(WARM_UP) },
      target: atMostTimes(2.1),
    },
  ];
}
