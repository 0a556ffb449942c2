import { type Command, InvalidArgumentError } from "commander";
import { IntercomError } from "../base/errors.ts";
import type { Hint } from "../base/next-step.ts";
import type { Cli } from "./cli.ts";

export function parseNumber(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a number, such as 30.");
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** Lets a command's text begin with a dash, as a list or a diff does, while a misspelt option is still refused. */
export function allowLeadingDash(command: Command, cli: Cli): void {
  command.allowUnknownOption().hook("preAction", () => {
    const option = command.args.find(
      (word) => /^--?[a-z][\w-]*(=\S*)?$/i.test(word) && !cli.literalArgs.includes(word),
    );
    if (option === undefined) return;
    throw new IntercomError("usage", `Unknown option '${option}'`, { hint: "If it is the text, put -- before it." });
  });
}

/** A program and its arguments must follow `--`, so that a stray word is never run. */
export function assertAfterDashes(argv: readonly string[], cli: Cli, hint: Hint | string): void {
  if (argv.length > cli.literalArgs.length)
    throw new IntercomError("usage", `Unexpected argument '${argv[0]}'.`, { hint });
}
