import { setTimeout as sleep } from "node:timers/promises";
import { interleave, type Result, timed, under } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

/** Reports each line that is typed at it as its status. */
const PUPPET = String.raw`stty -echo; while read -r encoded; do printf '\033]7501;state=working:msg=%s\007' "$encoded"; done`;

/** From the key that makes a worker report a status, to the monitor's writing it. */
export async function screen(stage: Stage): Promise<Result[]> {
  const { sandbox, intercom } = stage;
  const { terminal } = await intercom.startWorker({ name: "puppet", argv: ["sh", "-c", PUPPET] });
  await stage.addWorkers(49);
  const { address } = await stage.monitor();
  const shown = (mark: string): Promise<void> =>
    new Promise((resolve) => {
      let output = "";
      const stop = sandbox.onOutput(address, (text) => {
        output += text;
        if (!output.includes(mark)) return;
        stop();
        resolve();
      });
      sandbox.type(terminal, `${btoa(mark)}\r`);
    });
  const { samples } = await interleave(
    { rounds: 100, warmUp: 3 },
    { samples: (round) => sleep(100).then(() => timed(() => shown(`step ${round}.`))) },
  );
  return [{ work: "A status to the monitor's screen, 50 workers", unit: "ms", samples, target: under(50, " ms") }];
}
