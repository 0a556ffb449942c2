import { currentRuntime } from "../../src/base/runtime.ts";
import { Cli } from "../../src/cli/cli.ts";
import { createProgram } from "../../src/cli/program.ts";

/** The real parser of the command line, for these arguments. */
export function parserFor(args = []) {
  const cli = new Cli(currentRuntime(), process, args, new AbortController().signal);
  return { cli, program: createProgram(cli, () => undefined) };
}

/** A command and all the commands below it. */
export function commandsIn(command) {
  return [command, ...command.commands.flatMap(commandsIn)];
}

export function wordsOf(command) {
  return command.parent ? `${wordsOf(command.parent)} ${command.name()}` : command.name();
}
