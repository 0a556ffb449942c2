// Shows that the simulation can fail: takes one check after another out of the product, and expects each to be caught.
import { MUTANTS } from "../tests/simulation/mutants.ts";
import { assertPatchesFit } from "../tests/simulation/patches.ts";
import { runSimulation } from "./run-simulation.ts";

const SETTINGS = { INTERCOM_TEST_SCENARIOS: "300", INTERCOM_TEST_SEED: "7501" };
const ARGS = ["--config", "tests/simulation/mutants.config.ts"];

MUTANTS.forEach(assertPatchesFit);

// A run stops at the first scenario that breaks, so only a mutant that is missed costs all the scenarios.
for (const { name, breaks, scenarios = "faults" } of MUTANTS) {
  const args = [...ARGS, "--testNamePattern", `generated scenarios of .?${scenarios}`];
  const { stdout, stderr } = runSimulation(args, { ...SETTINGS, INTERCOM_TEST_MUTANT: name }, "pipe");
  const output = stdout + stderr;
  const scenario = /In scenario (\d+)/.exec(output)?.[1];
  if (output.includes(`Broken: ${breaks}.`))
    console.log(`caught  without ${name}, scenario ${scenario} breaks "${breaks}"`);
  else {
    console.log(`MISSED  without ${name}, "${breaks}" was expected to break:\n${output}`);
    process.exitCode = 1;
  }
}
