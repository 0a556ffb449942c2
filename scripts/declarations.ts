// Writes the published declarations into dist/types: one file for each entry point.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { declarationsOf } from "./public-types.ts";

const pathOf = (file: string): string => fileURLToPath(new URL(`../${file}`, import.meta.url));

for (const entry of ["index", "sandbox/index"]) {
  const output = pathOf(`dist/types/${entry}.d.ts`);
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(
    output,
    declarationsOf(pathOf(`src/${entry}.ts`), { tsconfig: pathOf("tsconfig.json"), comments: true }),
  );
}
