import { existsSync } from "node:fs";
import { pollUntil } from "../../src/base/wait.ts";
import { atMostTimes, type Result } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

const WARM_UP = 100;
const COUNT = WARM_UP + 400;

export async function hop(stage: Stage): Promise<Result[]> {
  const [receiver, sender, path] = [await stage.actor("reader"), await stage.actor(), stage.path("hop.sock")];
  const received = receiver("receiveTimes", path, COUNT);
  await pollUntil(() => existsSync(path) || undefined, 10_000);
  await sender("sendTimes", "reader", path, COUNT, 18);
  const { mail, bare } = await received;
  const baseline = { name: "a Unix-socket hop", samples: bare.slice(WARM_UP) };
  return [
    {
      work: "`send` to a waiting worker",
      unit: "ms",
      samples: mail.slice(WARM_UP),
      baseline,
      target: atMostTimes(5.5),
    },
  ];
}
