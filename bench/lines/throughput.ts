import { interleave, type Result, timed } from "../support/results.ts";
import type { Actor, Stage } from "../support/stage.ts";

const SENDERS = 8;
const EACH = 2000;

export async function throughput(stage: Stage): Promise<Result[]> {
  const path = stage.path("bare.db");
  const senders: Actor[] = [];
  for (let index = 0; index < SENDERS; index++) senders.push(await stage.actor(`sender ${index}`));
  for (const sender of senders) await sender("bareInsert", path, 1);
  const rateOf = async (work: (sender: Actor) => Promise<number>): Promise<number> =>
    (SENDERS * EACH * 1000) / (await timed(() => Promise.all(senders.map(work))));
  const { mail, bare } = await interleave(
    { rounds: 15, warmUp: 1 },
    {
      mail: () => rateOf((sender) => sender("send", "coordinator", EACH)),
      bare: () => rateOf((sender) => sender("bareInsert", path, EACH)),
    },
  );
  return [
    {
      work: "Mail from 8 senders",
      unit: "/s",
      samples: mail,
      baseline: { name: "SQLite inserts", samples: bare },
      target: { text: "≥ 0.4×", holds: (median, baseline) => median >= 0.4 * baseline },
    },
  ];
}
