import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { simulate } from "./simulate.ts";

export const FIXTURES = new URL("../../fixtures/simulation/", import.meta.url);

/**
 * Leaves out ever smaller runs of steps, then single interferences, for as long as the same invariant breaks. Each try
 * starts real processes, and this takes far fewer of them than fast-check's shrinking of every field.
 */
export async function shrinkAndSave({ steps, ...settings }, failure, seed) {
  const invariantOf = (error) => error?.message.split(".")[0];
  let { message } = failure;
  const attempt = async (fewer) => {
    const found = await simulate({ ...settings, steps: fewer }).catch((error) => error);
    if (invariantOf(found) === invariantOf(failure)) [steps, message] = [fewer, found.message];
  };
  for (const size of [16, 4, 1]) {
    for (let end = steps.length; end > 0; end -= size) {
      await attempt(steps.toSpliced(Math.max(0, end - size), Math.min(end, size)));
    }
  }
  for (const index of steps.keys()) {
    for (const part of steps[index].during ?? []) {
      await attempt(
        steps.with(index, { ...steps[index], during: steps[index].during.filter((each) => each !== part) }),
      );
    }
  }
  const path = fileURLToPath(new URL(`seed-${seed}.json`, FIXTURES));
  const lines = steps.map((step) => `  ${JSON.stringify(step)}`).join(",\n");
  writeFileSync(path, `${JSON.stringify(settings).slice(0, -1)},"steps":[\n${lines}\n]}\n`);
  return { message: `${message}\nIt is saved as ${path}.` };
}
