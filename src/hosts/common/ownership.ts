// Which entries in an agent's settings are Intercom's. Other products are called Intercom too, so a name or a label
// proves nothing. What counts is the program that the entry runs.
import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { field } from "../../base/loose.ts";

export const PACKAGE_NAME = "herdr-intercom";

const SCRIPT = /[/\\]dist[/\\]cli\.js$/;
const COMMAND = new RegExp(`^(intercom|${PACKAGE_NAME}(@.*)?)$`);

/** Whether a server's or a hook's definition runs `intercom SUBCOMMAND`, from this installation or another. */
export function runsIntercom(definition: unknown, subcommand: "mcp" | "hook"): boolean {
  const words = wordsOf(definition);
  const at = words.indexOf(subcommand) - 1;
  const program = words[at];
  if (program === undefined) return false;
  if (!isAbsolute(program)) return program === "intercom" ? at === 0 : COMMAND.test(program);
  if (!SCRIPT.test(program)) return /[/\\]bin[/\\]intercom$/.test(program);
  // A script that has gone runs nothing of anyone's, and is how a set-up looks after Intercom has moved.
  return !existsSync(program) || packageNameIn(program.replace(SCRIPT, "")) === PACKAGE_NAME;
}

/** The absolute paths that a definition relies on. */
export function pathsOf(definition: unknown): string[] {
  return wordsOf(definition).filter((word) => isAbsolute(word));
}

export function packageNameIn(folder: string | undefined): unknown {
  try {
    return folder && field(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), "name");
  } catch {
    // A folder without a readable manifest is no package of ours.
    return undefined;
  }
}

/** A definition has its words in `command` and `args`, or else one shell line in `command`, as `shellWord` quotes it. */
function wordsOf(definition: unknown): string[] {
  const [command, args] = [field(definition, "command"), field(definition, "args")];
  if (args !== undefined || Array.isArray(command))
    return [command, args].flat().filter((word) => typeof word === "string");
  const words = typeof command === "string" ? command.match(/(?:'[^']*'|\\'|[^\s'])+/g) : null;
  return words?.map((word) => word.replace(/'([^']*)'|\\(')/g, "$1$2")) ?? [];
}
