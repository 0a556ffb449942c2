// Keeps what is particular to an agent in its folder of src/hosts, so that a new agent changes nothing else.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AGENTS, COMMAND_HOST } from "../src/hosts/registry.ts";

const MAY_NAME_AGENTS = /^(hosts|compat)[/\\]/;
/** A comment may give an agent as its reason. */
const COMMENT = /^\s*(\/\/|\/\*|\*)/;
/** "command" is an everyday word here, so only a comparison with it counts as the host's name. */
const COMMAND_TEST = new RegExp(`agent [=!]== "${COMMAND_HOST}"`);

const source = fileURLToPath(new URL("../src", import.meta.url));

/** The words of a line's names and strings, in lower case. The tool that Intercom replaces and the monitor's library are not agents. */
function wordsOf(line: string): string[] {
  const words = line.replace(/pi-(intercom|tui)/g, "").match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return words.map((word) => word.toLowerCase());
}

function hostNamedIn(line: string): string | undefined {
  if (COMMENT.test(line)) return undefined;
  return COMMAND_TEST.test(line) ? COMMAND_HOST : AGENTS.find((agent) => wordsOf(line).includes(agent));
}

function faultsOf(file: string): string[] {
  const lines = readFileSync(join(source, file), "utf8").split("\n");
  return lines.flatMap((line, index) => {
    const host = hostNamedIn(line);
    return host
      ? `src/${file}:${index + 1} names the host ${host}. Ask src/hosts/registry.ts or the Host instead.`
      : [];
  });
}

const faults = readdirSync(source, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts") && !MAY_NAME_AGENTS.test(file))
  .flatMap(faultsOf);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
