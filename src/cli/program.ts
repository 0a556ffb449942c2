import { Command, CommanderError } from "commander";
import { cancelled, IntercomError, toIntercomError } from "../base/errors.ts";
import { step } from "../base/next-step.ts";
import { packageVersion } from "../base/package.ts";
import { type AnyOperation, COMMAND_GROUPS, OPERATIONS } from "../operations/table.ts";
import type { Cli } from "./cli.ts";
import { addAnswerCommand } from "./commands/answer.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addHookCommand } from "./commands/hook.ts";
import { addListCommand } from "./commands/list.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addSandboxCommands } from "./commands/sandbox.ts";
import { addSetupCommand } from "./commands/setup.ts";
import { addTrustCommand } from "./commands/trust.ts";
import { addWatchCommand } from "./commands/watch.ts";
import { declareCommand } from "./operation-command.ts";

/** Runs the command that the arguments name, and returns its exit code. */
export async function runProgram(cli: Cli): Promise<number> {
  let help = "";
  const program = createProgram(cli, (text) => {
    help += text;
  });
  try {
    await program.parseAsync(cli.args, { from: "user" }).catch((error: unknown) => {
      if (!(error instanceof CommanderError)) throw error;
      if (error.exitCode !== 0) throw usageError(error, help);
      return cli.print({ text: help.trimEnd() }, () => help.trimEnd());
    });
    return cli.exitCode;
  } catch (thrown) {
    const error = thrown instanceof Error && thrown.name === "AbortError" ? cancelled() : toIntercomError(thrown);
    await cli.printError(error);
    return error.exitCode;
  } finally {
    await cli.close();
  }
}

/** The parser of the whole command line. Help goes to `writeHelp`, as `--json` may have to wrap it. */
export function createProgram(cli: Cli, writeHelp: (text: string) => void): Command {
  const program = new Command("intercom")
    .description("Start, message, watch and safely close coding agents in herdr terminals.")
    .version(cli.args.includes("--version") ? packageVersion() : "", "--version", "print the version")
    .option("--json", "print one JSON object")
    .option("--root <folder>", "the team's root folder")
    .option("--socket <path>", "core's socket or pipe")
    .option("--session <id>", "the coordinator agent's conversation id")
    .addHelpText("after", `\nNew here? ${step("demo")} shows the main job, and needs no herdr.`)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: writeHelp, writeErr: writeHelp })
    .exitOverride()
    .hook("preAction", () => {
      const { root, socket, session } = program.opts<Record<string, string | undefined>>();
      cli.options = { root, socket, session };
    });
  for (const operation of operationsFor(cli.args)) {
    if (operation.command) declareCommand(commandAt(program, operation.name), cli, operation, operation.command);
  }
  for (const parent of [program, commandAt(program, "worker")]) addListCommand(parent, cli);
  addAnswerCommand(commandAt(program, "worker"), cli);
  addWatchCommand(commandAt(program, "monitor"), cli);
  addDoctorCommand(program, cli);
  addMcpCommand(program, cli);
  addSandboxCommands(program, cli);
  addSetupCommand(program, cli);
  addTrustCommand(program, cli);
  addHookCommand(program);
  return program;
}

/** Declaring every command takes time, so arguments that begin with a command's word get only those commands. */
function operationsFor(args: readonly string[]): AnyOperation[] {
  const firstWord = args.find((word) => word !== "--json");
  const all = Object.values(OPERATIONS);
  const named = all.filter(({ name }) => name.split(" ")[0] === firstWord);
  return named.length > 0 ? named : all;
}

/** The command with these words, such as `worker start`. It and its group are made if they don't exist yet. */
function commandAt(program: Command, words: string): Command {
  let command = program;
  for (const word of words.split(" ")) {
    const existing = command.commands.find((child) => child.name() === word);
    command = existing ?? command.command(word).description(COMMAND_GROUPS[word] ?? "");
  }
  return command;
}

function usageError({ code, message }: CommanderError, help: string): IntercomError {
  const cause =
    code === "commander.help"
      ? `${help}\nA command is missing.`
      : message.replace(/^error: (.)/, (_, first) => first.toUpperCase());
  return new IntercomError("usage", cause, { hint: "Add --help to any command to see its usage." });
}
