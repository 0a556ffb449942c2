// Runs a remote mutant's test file, with its patches applied as the source is loaded. No file is changed.
import { defineConfig } from "vitest/config";
import { COMMON } from "../../vitest.config.ts";
import { REMOTE_MUTANTS } from "./mutants.ts";

const mutant = REMOTE_MUTANTS.find(({ name }) => name === process.env.INTERCOM_TEST_MUTANT);
if (!mutant) throw new Error("INTERCOM_TEST_MUTANT names no mutant. Run `npm run test:mutants`, which sets it.");

const transform = (source: string, path: string) =>
  mutant.patches
    .filter(({ file }) => path.endsWith(file))
    .reduce((text, { from, to }) => text.replace(from, to), source);

export default defineConfig({
  plugins: [{ name: "mutant", enforce: "pre", transform }],
  test: { ...COMMON, include: [mutant.testFile] },
});
