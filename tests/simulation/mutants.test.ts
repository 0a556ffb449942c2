import { expect, test } from "vitest";
import { MUTANTS } from "./mutants.ts";
import { assertPatchesFit } from "./patches.ts";

test.each(MUTANTS)("the patch that takes out $name still fits the source", assertPatchesFit);

test.each([
  ["src/moved-away.ts", "export", "doesn't exist"],
  ["src/index.ts", "words that are not there", "0 times"],
  ["package.json", "vitest", "times, not once"],
])("a patch of %s at `%s` is refused", (file, from, cause) => {
  expect(() => assertPatchesFit({ name: "a check", breaks: "", patches: [{ file, from, to: "" }] })).toThrow(cause);
});
