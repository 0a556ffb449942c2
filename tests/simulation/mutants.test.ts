import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MUTANTS } from "./mutants.ts";

test.each(MUTANTS)("the patch that takes out $name still fits the source", ({ patches }) => {
  for (const { file, from } of patches) {
    expect(readFileSync(new URL(`../../${file}`, import.meta.url), "utf8").split(from).length - 1).toBe(1);
  }
});
