// Makes an operation's command from its declaration.
import { type Command, Option } from "commander";
import * as z from "zod/mini";
import { hasCode, IntercomError } from "../base/errors.ts";
import { ARGUMENT_FIELDS, flagName, hint, isArgumentField, step } from "../base/next-step.ts";
import type { CommandDeclaration } from "../operations/command.ts";
import type { AnyOperation } from "../operations/table.ts";
import { allowLeadingDash, assertAfterDashes, collect, parseNumber } from "./arguments.ts";
import type { Cli } from "./cli.ts";
import { confirming } from "./confirm.ts";

type Input = Record<string, unknown>;
type Declared = CommandDeclaration<Input, unknown>;

/** Gives `command` the operation's help, arguments, flags and action. */
export function declareCommand(command: Command, cli: Cli, operation: AnyOperation, declared: Declared): void {
  const { description, summary, usage, fields, stdin, follow } = declared;
  command.description(description);
  if (summary) command.summary(summary);
  if (usage) command.usage(usage);
  if (follow) command.option("--follow", follow.help);
  if (stdin && isArgumentField(stdin.field)) allowLeadingDash(command, cli);

  const argumentFields = ARGUMENT_FIELDS.filter((field) => field in fields);
  for (const field of argumentFields) command.argument(String(fields[field]));
  const flags = Object.entries(fields).flatMap(([field, flag]) =>
    flag && typeof flag === "object" ? { field, option: optionOf(field, flag, operation.input[field]) } : [],
  );
  for (const { option } of flags) command.addOption(option);

  command.action(async () => {
    const given = [
      ...argumentFields.map((field, index) => [field, command.processedArgs[index]]),
      ...flags.map(({ field, option }) => [field, givenValue(command, option)]),
    ];
    const input: Input = Object.fromEntries(given.filter(([, value]) => value !== undefined));
    if (follow && command.getOptionValue("follow")) return runFollowing(cli, operation, follow, input);
    if (declared.withoutArgument && command.args.length === 0) return runListing(cli, declared.withoutArgument, input);
    return run(cli, operation, declared, input);
  });
}

function optionOf(field: string, { value, help }: { value?: string; help: string }, schema?: z.core.$ZodType): Option {
  const option = new Option(value ? `${flagName(field)} <${value}>` : flagName(field), help);
  const type = schema && typeOf(schema);
  if (type === "number") return option.argParser(parseNumber);
  return type === "array" ? option.argParser(collect) : option;
}

function typeOf(schema: z.core.$ZodType): string {
  const isWrapper = schema instanceof z.ZodMiniOptional || schema instanceof z.ZodMiniReadonly;
  return isWrapper ? typeOf(schema.def.innerType) : schema._zod.def.type;
}

/** Commander reads `--no-handoff` as `handoff: false`. The input has `noHandoff: true`. */
function givenValue(command: Command, option: Option): unknown {
  const value: unknown = command.getOptionValue(option.attributeName());
  return option.negate ? !value || undefined : value;
}

async function run(cli: Cli, operation: AnyOperation, declared: Declared, given: Input): Promise<void> {
  const { strayArgumentHint, stdin, confirm, logsProgress } = declared;
  cli.logsProgress = logsProgress === true && !cli.json;
  if (strayArgumentHint && Array.isArray(given.argv)) assertAfterDashes(given.argv, cli, strayArgumentHint);
  const input = stdin ? await withStandardInput(cli, stdin, given) : given;
  if (!confirm) return cli.run(operation, input);
  return confirming(
    cli,
    confirm,
    () => cli.run(operation, input),
    (refusal) => cli.run(operation, confirm.confirmed(input, refusal)),
  );
}

async function withStandardInput(cli: Cli, stdin: NonNullable<Declared["stdin"]>, input: Input): Promise<Input> {
  const argument = input[stdin.field];
  if (typeof argument !== "string") return input;
  const text = await cli.text(stdin.what, argument, stdin.maxBytes);
  return { ...input, [stdin.field]: stdin.dropFinalNewline ? text.replace(/\n$/, "") : text };
}

function runListing(cli: Cli, listing: NonNullable<Declared["withoutArgument"]>, input: Input): Promise<void> {
  if (Object.keys(input).length === 0) return cli.run(listing, {});
  throw new IntercomError("usage", "That option needs the id of a record.", {
    hint: hint`${step(listing.name)} lists the ids.`,
  });
}

/** With `--json`, each result is one object on a line of its own. An interrupt is the normal way to end it. */
async function runFollowing(
  cli: Cli,
  operation: AnyOperation,
  follow: NonNullable<Declared["follow"]>,
  input: Input,
): Promise<void> {
  const following: AnyOperation = {
    ...operation,
    run: (context, parsed) =>
      follow.run(context, parsed, (result) =>
        cli.printResult(operation, Object.assign({}, result, { root: context.team.root })),
      ),
  };
  await cli.run(following, input).catch((error: unknown) => {
    if (!hasCode(error, "cancelled")) throw error;
  });
}
