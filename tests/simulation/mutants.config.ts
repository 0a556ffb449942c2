// Runs the simulation with one mutant's patches applied as the source is loaded. No file is changed.
import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";
import { MUTANTS } from "./mutants.ts";

const patches = MUTANTS.find(({ name }) => name === process.env.INTERCOM_TEST_MUTANT)?.patches ?? [];

export default defineConfig({
  plugins: [
    {
      name: "mutant",
      enforce: "pre",
      transform: (source, path) =>
        patches
          .filter(({ file }) => path.endsWith(file))
          .reduce((text, { from, to }) => text.replace(from, to), source),
    },
  ],
  test: { ...base.test, include: ["tests/simulation/simulation.test.ts"], globalSetup: [] },
});
