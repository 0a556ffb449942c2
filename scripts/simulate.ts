// npm run simulate -- [scenarios] [seed]
// A scenario that fails is shrunk and saved in fixtures/simulation/, from where every test run replays it.
import { randomInt } from "node:crypto";
import { runTestFile, SIMULATION } from "./run-test-file.ts";

const [scenarios = "1000", seed = String(randomInt(2 ** 31))] = process.argv.slice(2);
if (/^[1-9]\d* \d+$/.test(`${scenarios} ${seed}`)) {
  console.log(`Simulating ${scenarios} scenarios from seed ${seed}.`);
  const settings = { INTERCOM_TEST_SCENARIOS: scenarios, INTERCOM_TEST_SEED: seed, INTERCOM_TEST_SAVE: "1" };
  process.exitCode = runTestFile(SIMULATION, [], settings, "inherit").status ?? 1;
} else {
  console.error("Usage: npm run simulate -- [scenarios] [seed]");
  process.exitCode = 2;
}
