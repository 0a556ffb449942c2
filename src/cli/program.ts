import { Command, CommanderError } from "commander";
import { cancelled, IntercomError, toIntercomError } from "../base/errors.ts";
import { packageVersion } from "../base/package.ts";
import type { Cli } from "./cli.ts";
import { frequentModuleOf } from "./frequent.ts";

type AddCommands = (program: Command, cli: Cli) => void;

/** By their modules' names, in the order of the help. */
const COMMANDS: Readonly<Record<string, () => Promise<AddCommands>>> = {
  worker: async () => (await import("./commands/worker.ts")).addWorkerCommands,
  tab: async () => (await import("./commands/tab.ts")).addTabCommand,
  monitor: async () => (await import("./commands/monitor.ts")).addMonitorCommands,
  mail: async () => (await import("./commands/mail.ts")).addMailCommands,
  status: async () => (await import("./commands/status.ts")).addStatusCommand,
  team: async () => (await import("./commands/team.ts")).addTeamCommands,
  mcp: async () => (await import("./commands/mcp.ts")).addMcpCommand,
  sandbox: async () => (await import("./commands/sandbox.ts")).addSandboxCommands,
  setup: async () => (await import("./commands/setup.ts")).addSetupCommand,
  hook: async () => (await import("./commands/hook.ts")).addHookCommand,
};

/** Runs the command that the arguments name, and returns its exit code. */
export async function runProgram(cli: Cli): Promise<number> {
  let help = "";
  const keepHelp = (text: string): void => {
    help += text;
  };
  const program = new Command("intercom")
    .description("Start, message, watch and safely close coding agents in herdr terminals.")
    .version(cli.args.includes("--version") ? packageVersion() : "", "--version", "print the version")
    .option("--json", "print one JSON object")
    .option("--root <folder>", "the team's root folder")
    .option("--socket <path>", "core's socket or pipe")
    .option("--session <id>", "the coordinator agent's conversation id")
    .addHelpText("after", "\nNew here? `intercom demo` shows the main job, and needs no herdr.")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: keepHelp, writeErr: keepHelp })
    .exitOverride()
    .hook("preAction", () => {
      const { root, socket, session } = program.opts<Record<string, string | undefined>>();
      cli.options = { root, socket, session };
    });
  const only = frequentModuleOf(cli.args);
  for (const [name, load] of Object.entries(COMMANDS)) if (!only || name === only) (await load())(program, cli);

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

function usageError({ code, message }: CommanderError, help: string): IntercomError {
  const cause =
    code === "commander.help"
      ? `${help}\nA command is missing.`
      : message.replace(/^error: (.)/, (_, first) => first.toUpperCase());
  return new IntercomError("usage", cause, { hint: "Add --help to any command to see its usage." });
}
