import { expect, test } from "vitest";
import { runCase } from "./case.ts";
import { type Fault, faultsOf, nameOf } from "./faults.ts";
import { MERGE_SCENARIOS } from "./merge-scenarios.ts";
import { planFaults, runPlanCase } from "./plan-case.ts";
import { SCENARIOS } from "./scenarios.ts";
import { everyNth, HOUR_MS, size, sweep } from "./sweep.ts";
import { WORKTREE_SCENARIOS } from "./worktree-scenarios.ts";

/** Of the faults at effects, the faults at reads and the faults in a recovery, every nth is run. */
const STEPS = {
  /** `npm run test:crash` */
  full: { effects: 1, reads: 1, recoveries: 1 },
  /** `npm run test:sweeps` */
  sampled: { effects: 1, reads: 6, recoveries: 11 },
  /** `npm test`, where it only shows that each scenario still runs. */
  smoke: { effects: 11, reads: 101, recoveries: 101 },
};
const steps = STEPS[size];
const scenarios = [...SCENARIOS, ...WORKTREE_SCENARIOS, ...MERGE_SCENARIOS].filter(
  ({ isSlow }) => size === "full" || !isSlow,
);

test.for(scenarios)(
  "$name survives a fault in the command, and another in its recovery",
  { timeout: HOUR_MS },
  async (scenario) => {
    const { effects, reads, recoveries } = scenario.isSlow ? STEPS.sampled : steps;
    const [clean] = await runCase(scenario, []);
    const faults = faultsOf(clean);
    expect(clean.calls.length * clean.writes.length, "points found").toBeGreaterThan(0);
    const atReads = faults.filter(({ isEffect }) => !isEffect);
    const atEffects = faults.filter(({ isEffect }) => isEffect);
    const chosen = [...everyNth(atEffects, effects), ...everyNth(atReads, reads)];
    const run = (faults: Fault[]) => runCase(scenario, faults);
    const single = await sweep(
      run,
      chosen.map((fault) => [fault]),
    );
    const double = await sweep(run, everyNth(recoveryFaults(single.passed), recoveries));

    const points = `${clean.calls.length} calls, ${clean.writes.length} writes`;
    const missed = [...single.missed, ...double.missed];
    console.log(
      `${scenario.name} (${size}): ${points}; ${single.passed.length} faults, ${double.passed.length} with a second in the recovery; ${missed.length} not reached`,
    );
    for (const faults of missed) console.log(`  not reached: ${faults.map(nameOf).join(", then ")}`);
    expect([...single.failures, ...double.failures]).toEqual([]);
    // How often a command looks at something depends on timing. Its mutations don't.
    expect(single.missed.filter(([{ isEffect, point }]) => isEffect && !point.startsWith("ledger"))).toEqual([]);
    expect(single.passed.length, "faults that struck").toBeGreaterThan(0);
    // A smoke run has too few cases for a share of them to mean anything.
    if (size !== "smoke") expect(missed.length).toBeLessThan(chosen.length / 2);
  },
);

/** A plan has hundreds of points, and each case takes seconds. So every nth of its cases is run. */
const PLAN_STEPS = { full: 1, sampled: 9, smoke: 1000 };

test("a plan survives a fault in its driver, and another in the next", { timeout: HOUR_MS }, async () => {
  const [clean] = await runPlanCase([]);
  const all = planFaults(clean);
  // The first point comes before the plan is saved, so it would make a poor smoke test.
  const chosen = everyNth(size === "smoke" ? all.slice(Math.floor(all.length / 2)) : all, PLAN_STEPS[size]);
  const { passed, missed, failures } = await sweep(runPlanCase, chosen);

  const twice = passed.filter(({ faults }) => faults.length > 1).length;
  console.log(
    `run (${size}): ${clean.calls.length} calls, ${clean.writes.length} writes; ${passed.length - twice} faults, ${twice} with a second in the recovery; ${missed.length} not reached`,
  );
  for (const faults of missed) console.log(`  not reached: ${faults.map(nameOf).join(", then ")}`);
  expect(failures).toEqual([]);
  expect(missed.length).toBeLessThan(chosen.length / 4);
});

/** From each distinct state that a first fault leaves: a kill on either side of each effect, and each lost reply. */
function recoveryFaults(passed): Fault[][] {
  const recoveries = passed.filter(({ faults, runs }) => runs.length > 1 && !faults[0].kind.includes("later"));
  const distinct = new Map(recoveries.map((each) => [each.runs[1].state, each]));
  return [...distinct.values()].flatMap(({ faults, runs }) =>
    faultsOf(runs[1])
      .filter(({ kind, isEffect }) => isEffect && /^(SIGKILL|reply lost) (before|after)$/.test(kind))
      .map((second) => [...faults, second]),
  );
}
