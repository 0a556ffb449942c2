import { expect, test } from "vitest";
import { nameOf } from "./faults.ts";
import { runCase } from "./machines/case.ts";
import { faultsOf, isAtCall, isMidway } from "./machines/faults.ts";
import { SCENARIOS } from "./machines/scenarios.ts";
import { everyNth, HOUR_MS, size, sweep } from "./sweep.ts";

/** Of the faults at the calls of a start, send, close or merge, and of all others, every nth is run. */
const { main, rest } = {
  full: { main: 1, rest: 1 },
  // The step is odd, so that the sample has faults of every kind.
  sampled: { main: 1, rest: 5 },
  smoke: { main: 101, rest: 101 },
}[size];

test.for(SCENARIOS)("$name on another machine survives a fault at any call", { timeout: HOUR_MS }, async (scenario) => {
  const clean = await runCase(scenario);
  expect(
    clean.filter(({ execs }) => execs.length === 0),
    "commands that never call the machine",
  ).toEqual([]);
  // Counted from the end, so that the smallest sample has a fault that comes after an effect.
  const all = clean.flatMap(faultsOf).reverse();
  const isMain = (fault) => !scenario.isSampled && isAtCall(fault);
  const others = all.filter((fault) => !isMain(fault));
  const chosen = [...everyNth(all.filter(isMain), main), ...everyNth(others, rest)];
  const { passed, missed, failures } = await sweep(
    async ([fault]) => (await runCase(scenario, fault)).slice(fault.step),
    chosen.map((fault) => [fault]),
  );

  const [execs, mutations] = [clean.flatMap((run) => run.execs), clean.flatMap((run) => run.mutations)];
  const [atCalls, midway] = [isAtCall, isMidway].map((is) => passed.filter(({ faults }) => faults.some(is)).length);
  console.log(
    `${scenario.name} (${size}): ${execs.length} calls (${execs.join(" ")}), ${mutations.length} mutations there; ${atCalls} faults at a call, ${passed.length - atCalls - midway} between calls, ${midway} midway`,
  );
  for (const failure of failures) console.log(`  failed: ${failure}`);
  expect(failures).toEqual([]);
  expect(missed.flat().map(nameOf), "faults that did not strike").toEqual([]);
});
