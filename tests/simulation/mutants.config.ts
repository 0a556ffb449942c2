// Runs the simulation, or the mutant's test file, with its patches applied as the source is loaded. No file is changed.
import { defineConfig } from "vitest/config";
import { COMMON } from "../../vitest.config.ts";
import { MUTANTS } from "./mutants.ts";
import { assertPatchesFit } from "./patches.ts";

const mutant = MUTANTS.find(({ name }) => name === process.env.INTERCOM_TEST_MUTANT);
if (!mutant) throw new Error("INTERCOM_TEST_MUTANT names no mutant. Run `npm run test:mutants`, which sets it.");
assertPatchesFit(mutant);

export default defineConfig({
  plugins: [
    {
      name: "mutant",
      enforce: "pre",
      transform: (source, path) =>
        mutant.patches
          .filter(({ file }) => path.endsWith(file))
          .reduce((text, { from, to }) => text.replace(from, to), source),
    },
  ],
  test: { ...COMMON, include: [mutant.testFile ?? "tests/simulation/simulation.test.ts"] },
});
