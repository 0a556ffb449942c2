import type { IntercomError } from "../base/errors.ts";
import type { ArgumentField, Hint } from "../base/next-step.ts";
import type { Context } from "../team/context.ts";
import type { Action } from "./run.ts";

/** How an operation is given on the command line. Its words are the operation's name. */
export interface CommandDeclaration<Input, Result> {
  readonly description: string;
  /** A shorter text for the list of commands, if the description is long. */
  readonly summary?: string;
  /** Replaces the generated usage line. */
  readonly usage?: string;
  /** Each field of the input: an argument as the help shows it, such as `<name>`, or a flag. */
  readonly fields: CommandFields<Input>;
  /** The field for which `-` means standard input, and what errors call its text. */
  readonly stdin?: {
    readonly field: keyof Input & string;
    readonly what: string;
    readonly maxBytes?: number;
    readonly dropFinalNewline?: true;
  };
  /** The hint for a word of `argv` that comes before `--`. */
  readonly strayArgumentHint?: Hint;
  /** Its progress is a record worth keeping, so it is also written to a pipe or a file, except with `--json`. */
  readonly logsProgress?: true;
  /** What to ask a person when the operation fails with `confirmation_required`, and the input for a yes. */
  readonly confirm?: { readonly question: string; confirmed(input: Input, refusal: IntercomError): Input };
  /** Runs instead when the command is given no argument. */
  readonly withoutArgument?: Action<Record<string, never>, unknown>;
  /** Adds `--follow`, which prints one result after another until it is interrupted. */
  readonly follow?: {
    readonly help: string;
    run(context: Context, input: Input, print: (result: Result) => Promise<void>): Promise<void>;
  };
}

/**
 * A field's name decides whether it is an argument (see `ARGUMENT_FIELDS`). Any other is a flag: `dryRun` is
 * `--dry-run`. Its schema decides whether it takes a number or may be repeated. Null leaves it to the library.
 */
type CommandFields<Input> = {
  readonly [Key in keyof Input]-?: Key extends ArgumentField ? string : Flag<Input[Key]> | null;
};

/** `value` is what the help calls the flag's value. A flag that is on or off has none. */
export type Flag<Value> = [Value] extends [boolean | undefined]
  ? { readonly value?: never; readonly help: string }
  : { readonly value: string; readonly help: string };

export const IGNORE_FLAG = {
  value: "what",
  help: "leave this machine or terminal out of the check for descendants",
} as const;

export const ON_FLAG = { value: "machine", help: "run it on another machine, by core's name for that" } as const;
