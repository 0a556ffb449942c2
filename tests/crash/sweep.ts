// Runs many cases side by side, and collects every failure.
import { availableParallelism } from "node:os";
import { type Fault, nameOf } from "./faults.ts";

const AT_ONCE = Math.min(availableParallelism(), 8);
export const HOUR_MS = 3_600_000;

/** `full` in `npm run test:crash`, `sampled` in `npm run test:sweeps`, and `smoke` in `npm test`. */
export const size = ["full", "sampled"].includes(import.meta.env.MODE) ? import.meta.env.MODE : "smoke";

export const everyNth = <T>(all: T[], step: number): T[] => all.filter((_, index) => index % step === 0);

export async function sweep(run, cases: Fault[][]) {
  const outcomes = [];
  const queue = cases.entries();
  async function drain() {
    for (const [index, faults] of queue) {
      outcomes[index] = await run(faults).then(
        (runs) => ({ faults, runs, struck: faults.every((_, nth) => runs[nth]?.struck) }),
        (error) => ({ failure: `${faults.map(nameOf).join(", then ")}: ${describe(error)}` }),
      );
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, drain));
  return {
    passed: outcomes.filter(({ struck }) => struck),
    missed: outcomes.filter(({ struck }) => struck === false).map(({ faults }) => faults),
    failures: outcomes.flatMap(({ failure }) => failure ?? []),
  };
}

function describe({ message, stack, actual }) {
  return actual === undefined ? stack : `${message}; found ${JSON.stringify(actual)}`;
}
