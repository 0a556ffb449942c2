// A hint says what to do next. Its steps are data, so that a person can be told a command and a model a tool.
//
//   hint`Answer first, with ${step("reply", { id }, "text")}.`
//     person: Answer first, with `intercom reply m7 <text>`.
//     model:  Answer first, with intercom_reply {"id":"m7","text":<text>}.
//
//   hint`Close again with a longer ${flag("worker close", "timeout")}.`      --timeout, or the tool's `timeout`
//   hint`Close again with ${flags("worker close", { ignore: ["t9"] })}.`     `--ignore t9`
//   hint`Start one${forPerson(", or name another team with --root")}.`       left out for a model
//   hint`${error.advice} Then close again.`                                  one hint inside another
//   joinHints([first, second], "\n")
//
// A step brings its own backticks and quotes its values. A hint without a step or a flag can be a plain string.
// To build on an error's hint, use `error.advice`: `error.hint` is already worded for a person.
// Where a result needs a string, `String(hint)` words it for a person, and `commandLine(step)` gives a bare command.
import { shellWord } from "./shell-word.ts";

/**
 * The input of each command that a step can name. These are the commands that aren't operations. api.ts adds the
 * operations, as their inputs use types that this layer can't import.
 */
export interface StepInputs {
  demo: Record<string, never>;
  doctor: { readonly live: boolean; readonly yes: boolean };
  "monitor watch": Record<string, never>;
  setup: { readonly target: string };
  trust: { readonly revoke: boolean };
  "worker answer": { readonly name: string; readonly answer: string };
}

export type CommandName = keyof StepInputs;
type Field<Name extends CommandName> = keyof StepInputs[Name] & string;

/** One thing to do next. */
export interface NextStep {
  /** The command's words, such as `worker close`. */
  readonly operation: string;
  /** The part of its input that is known. */
  readonly input: Readonly<Record<string, unknown>>;
  /** The fields that the reader must fill in. */
  readonly needs?: readonly string[];
}

/** How one kind of reader is told a step or a flag. */
export interface Reader {
  readonly isPerson: boolean;
  step(step: NextStep): string;
  /** The fields of the step without its command: those in `input` with their values, those in `needs` by name. */
  flags(step: NextStep): string;
}

/**
 * Text that is worded once its reader is known.
 * @internal
 */
export class Hint {
  readonly wordFor: (reader: Reader) => string;
  readonly steps: readonly NextStep[];

  constructor(wordFor: (reader: Reader) => string, steps: readonly NextStep[] = []) {
    this.wordFor = wordFor;
    this.steps = steps;
  }

  toString(): string {
    return this.wordFor(person());
  }
}

/** A hint that is one step and nothing else. */
export type Step = Hint & NextStep;

export function hint(texts: TemplateStringsArray, ...values: readonly (Hint | string | number)[]): Hint {
  const parts = texts.flatMap((text, index) => [text, values[index] ?? ""]);
  return joinHints(parts, "");
}

/** A command or a tool call. `needs` are the fields that the reader must fill in. */
export function step<Name extends CommandName>(
  operation: Name,
  input: Partial<StepInputs[Name]> = {},
  ...needs: Field<Name>[]
): Step {
  const next: NextStep = { operation, input, ...(needs.length > 0 && { needs }) };
  return Object.assign(new Hint((reader) => reader.step(next), [next]), next);
}

/** The name of a command's flag, or of the same argument of its tool. */
export function flag<Name extends CommandName>(operation: Name, field: Field<Name>): Hint {
  return new Hint((reader) => reader.flags({ operation, input: {}, needs: [field] }));
}

/** Flags with their values, to add to a command that the reader has just given. */
export function flags<Name extends CommandName>(operation: Name, input: Partial<StepInputs[Name]>): Hint {
  return new Hint((reader) => reader.flags({ operation, input }));
}

/** Advice that only a person can follow, such as giving `--root`. A model gets `otherwise`. */
export function forPerson(advice: Hint | string, otherwise: Hint | string = ""): Hint {
  return new Hint((reader) => toHint(reader.isPerson ? advice : otherwise).wordFor(reader), toHint(advice).steps);
}

export function joinHints(parts: readonly (Hint | string | number)[], separator: string): Hint {
  const hints = parts.map(toHint);
  return new Hint(
    (reader) => hints.map((part) => part.wordFor(reader)).join(separator),
    hints.flatMap(({ steps }) => steps),
  );
}

export function toHint(part: Hint | string | number): Hint {
  return part instanceof Hint ? part : new Hint(() => String(part));
}

/** The global options that chose a team. Without them, a command could reach another team's worker of the same name. */
export interface TeamOptions {
  readonly root?: string | undefined;
  readonly socket?: string | undefined;
}

/** Someone at a shell. */
export function person(team: TeamOptions = {}): Reader {
  return {
    isPerson: true,
    step: (next) => `\`${commandLine(next, team)}\``,
    flags: ({ input, needs }) => needs?.map(flagName).join(" ") ?? `\`${flagWords(input).join(" ")}\``,
  };
}

/** Input fields with these names are a command's arguments, in this order. Every other field is a flag. */
export const ARGUMENT_FIELDS = [
  "name",
  "names",
  "to",
  "id",
  "target",
  "with",
  "file",
  "status",
  "answer",
  "title",
  "text",
  "summary",
  "argv",
] as const;

export type ArgumentField = (typeof ARGUMENT_FIELDS)[number];

export function isArgumentField(field: string): field is ArgumentField {
  return ARGUMENT_FIELDS.some((argument) => argument === field);
}

const COMMANDS_WITHOUT_TEAM: readonly string[] = ["demo", "setup"] satisfies CommandName[];

/** A step as it is typed into a shell. */
export function commandLine({ operation, input, needs = [] }: NextStep, { root, socket }: TeamOptions = {}): string {
  const isFlag = (field: string): boolean => !isArgumentField(field);
  const args = ARGUMENT_FIELDS.flatMap((field) =>
    needs.includes(field) ? placeholder(field) : valueWords(input[field]),
  );
  const options = [
    ...flagWords(Object.fromEntries(Object.entries(input).filter(([field]) => isFlag(field)))),
    ...needs.filter(isFlag).map((field) => `${flagName(field)} ${placeholder(field)}`),
  ];
  const team = COMMANDS_WITHOUT_TEAM.includes(operation) ? [] : flagWords({ root, socket });
  // A program must follow `--`. So must an argument that begins with a dash, or it would be read as a flag.
  const needsDashes = input.argv !== undefined || args.some((word) => /^'?-/.test(word));
  const rest = needsDashes ? [...options, "--", ...args] : [...args, ...options];
  return ["intercom", ...team, operation, ...rest].join(" ");
}

/** What a person is shown for a value to fill in, where that isn't the field's name. */
const PLACEHOLDERS: Readonly<Record<string, string>> = { names: "name", task: "text", answer: "allow|deny" };

function placeholder(field: string): string {
  return `<${PLACEHOLDERS[field] ?? field}>`;
}

/** `dryRun` is `--dry-run`. */
export function flagName(field: string): string {
  return `--${field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

function flagWords(input: NextStep["input"]): string[] {
  return Object.entries(input).flatMap(([field, value]) =>
    value === true ? flagName(field) : valueWords(value).map((word) => `${flagName(field)} ${word}`),
  );
}

function valueWords(value: unknown): string[] {
  return [value].flat().flatMap((item) => (item || item === 0 ? shellWord(String(item)) : []));
}
