// Refuses a command that is spelt out in a hint, where no front end could add `--root` to it or word it as a tool.
import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** The file that words commands, and the folders that only draw them for a person. */
const EXEMPT = ["base/next-step.ts", "monitor/screen/", "sandbox/"];
const COMMENT = /^\s*(\/\/|\/?\*)/;
/** Prose calls the program Intercom, so a command is the lower-case name after a quote, followed by a word. */
const COMMAND = /[`"]intercom [a-z]+\b(?!:)/;

const source = fileURLToPath(new URL("../src", import.meta.url));

function faultsOf(file: string): string[] {
  return readFileSync(join(source, file), "utf8")
    .split("\n")
    .flatMap((line, index) =>
      COMMAND.test(line) && !COMMENT.test(line)
        ? `src/${file}:${index + 1} spells out a command. Use step() from src/base/next-step.ts.`
        : [],
    );
}

const faults = readdirSync(source, { recursive: true, encoding: "utf8" })
  .map((file) => file.replaceAll(sep, "/"))
  .filter((file) => file.endsWith(".ts") && !EXEMPT.some((prefix) => file.startsWith(prefix)))
  .flatMap(faultsOf);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
