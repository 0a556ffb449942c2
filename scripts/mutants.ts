// npm run test:mutants -- [part of a name]...
// Shows that the tests can fail: takes one check after another out of the product, and expects each to be caught.
import { REMOTE_MUTANTS } from "../tests/remote/mutants.ts";
import { MUTANTS, type Mutant } from "../tests/simulation/mutants.ts";
import { assertPatchesFit } from "../tests/simulation/patches.ts";
import { runTestFile, SIMULATION } from "./run-test-file.ts";

const SETTINGS = { INTERCOM_TEST_SCENARIOS: "300", INTERCOM_TEST_SEED: "7501" };

interface Trial {
  /** What caught the mutant, if anything did. */
  readonly caughtBy: string | undefined;
  readonly output: string;
}

const wanted = process.argv.slice(2);
const chosen = [...MUTANTS, ...REMOTE_MUTANTS].filter(
  ({ name }) => wanted.length === 0 || wanted.some((part) => name.includes(part)),
);
if (chosen.length === 0) throw new Error(`No mutant's name holds "${wanted.join('" or "')}".`);
chosen.forEach(assertPatchesFit);

for (const mutant of chosen) {
  const { name, breaks, testFile } = mutant;
  const { caughtBy, output } = testFile ? runNamedTest(mutant, testFile) : runSimulation(mutant);
  if (caughtBy) console.log(`caught  without ${name}, ${caughtBy} breaks "${breaks}"`);
  else {
    console.log(`MISSED  without ${name}, "${breaks}" was expected to break:\n${output}`);
    process.exitCode = 1;
  }
}

/** A run stops at the first scenario that breaks, so only a mutant that is missed costs all the scenarios. */
function runSimulation(mutant: Mutant): Trial {
  const output = run(mutant, SIMULATION, `generated scenarios of .?${mutant.scenarios ?? "faults"}`);
  const scenario = `scenario ${/In scenario (\d+)/.exec(output)?.[1]}`;
  return { caughtBy: output.includes(`Broken: ${mutant.breaks}.`) ? scenario : undefined, output };
}

/** A patch that only keeps the file from loading fails no test, and so doesn't count as caught. */
function runNamedTest(mutant: Mutant, file: string): Trial {
  const output = run(mutant, file, mutant.breaks.replace(/\W/g, "\\$&"));
  return { caughtBy: /^\s*Tests +\d+ failed/m.test(output) ? file : undefined, output };
}

function run(mutant: Mutant, file: string, titles: string): string {
  const config = `tests/${REMOTE_MUTANTS.includes(mutant) ? "remote" : "simulation"}/mutants.config.ts`;
  const args = ["--config", config, "--testNamePattern", titles];
  const settings = { ...SETTINGS, INTERCOM_TEST_MUTANT: mutant.name, NO_COLOR: "1" };
  const { stdout, stderr } = runTestFile(file, args, settings, "pipe");
  return stdout + stderr;
}
