// `npm run simulate` and `npm run test:mutants` run this file with their own settings.
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { livenessScenarios } from "./liveness-scenario.ts";
import { planScenarios } from "./plan-scenario.ts";
import { scenarios } from "./scenario.ts";
import { FIXTURES, shrinkAndSave } from "./shrink.ts";
import { simulate } from "./simulate.ts";

const QUICK_RUN = 30;
const { INTERCOM_TEST_SCENARIOS = QUICK_RUN, INTERCOM_TEST_SEED = 7501, INTERCOM_TEST_SAVE: save } = process.env;
const [numRuns, seed] = [Number(INTERCOM_TEST_SCENARIOS), Number(INTERCOM_TEST_SEED)];

/** A run that never met these would have shown little. */
const MUST_MEET = [
  "start: outcome_unknown",
  "close: live_descendant",
  "close: fenced",
  "close: ok",
  "recover: ok",
  "input held by a commit",
];
const MUST_HEAR = [
  "heard: silent",
  "heard: no_answer",
  "heard: exited",
  "heard: lost",
  "wait: all idle",
  "wait: some busy",
];

const MUST_SEE = ["task: merged", "verdict: changes_requested", "work: broken"];

test.each(readdirSync(FIXTURES))("a scenario that once failed holds: %s", (file) =>
  simulate(JSON.parse(readFileSync(new URL(file, FIXTURES), "utf8"))),
);

test.for([
  { about: "faults", generated: scenarios, mustMeet: MUST_MEET, share: 1 },
  { about: "liveness", generated: livenessScenarios, mustMeet: MUST_HEAR, share: 1 },
  // These run git, and take several times as long.
  { about: "plans", generated: planScenarios, mustMeet: MUST_SEE, share: 0.2 },
])(
  "generated scenarios of $about break no invariant",
  { timeout: 600_000 + numRuns * 10_000 },
  async ({ generated, mustMeet, share }) => {
    const [tally, count] = [new Map(), Math.ceil(numRuns * share)];
    const property = fc.asyncProperty(generated, (scenario) => simulate(scenario, tally));
    const run = await fc.check(property, {
      seed,
      numRuns: count,
      unbiased: true,
      endOnFailure: true,
    });
    if (run.failed) {
      const { message } = save
        ? await shrinkAndSave(run.counterexample[0], run.errorInstance, seed)
        : run.errorInstance;
      throw new Error(`In scenario ${run.numRuns} of seed ${seed}:\n${message}`, { cause: run.errorInstance });
    }
    if (save)
      for (const [what, count] of [...tally].sort()) process.stdout.write(`${String(count).padStart(7)}  ${what}\n`);
    if (count >= QUICK_RUN) expect(mustMeet.filter((what) => !tally.has(what))).toEqual([]);
  },
);
