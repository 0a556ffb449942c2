import { existsSync, readFileSync } from "node:fs";
import type { Mutant } from "./mutants.ts";

/** Throws unless each patch has exactly one place in its file. Otherwise the mutant would change nothing, or the wrong code. */
export function assertPatchesFit({ name, patches, breaks, testFile }: Mutant): void {
  if (testFile && !readFileSync(new URL(`../../${testFile}`, import.meta.url), "utf8").includes(breaks)) {
    throw new Error(`${testFile} no longer has the test "${breaks}", which must fail without ${name}.`);
  }
  for (const { file, from } of patches) {
    const url = new URL(`../../${file}`, import.meta.url);
    const places = existsSync(url) ? readFileSync(url, "utf8").split(from).length - 1 : undefined;
    if (places === 1) continue;
    const cause = places === undefined ? "doesn't exist" : `holds \`${from}\` ${places} times, not once`;
    throw new Error(
      `The patch that takes out ${name} no longer fits: ${file} ${cause}. ` +
        "Point it at the check's new place in tests/simulation/mutants.ts.",
    );
  }
}
