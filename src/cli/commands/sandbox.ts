import type { Command } from "commander";
import { assertAfterDashes } from "../arguments.ts";
import type { Cli } from "../cli.ts";
import { ignoreRepeatedSignals } from "../signals.ts";

export function addSandboxCommands(program: Command, cli: Cli): void {
  program
    .command("demo")
    .description("show the main job on a stand-in for herdr")
    .action(async () => {
      ignoreRepeatedSignals();
      const { runDemo } = await import("../../sandbox/demo/demo.ts");
      const { stdout } = cli.streams;
      const look = { columns: stdout.columns, colour: stdout.isTTY && stdout.hasColors(16, cli.runtime.env) };
      const audience = cli.json ? undefined : { ...look, write: (text: string): Promise<void> => cli.write(text) };
      const steps = await runDemo(cli.runtime, audience, cli.signal);
      if (cli.json) await cli.print({ steps }, String);
    });

  program
    .command("sandbox [argv...]")
    .usage("[-- ARGV...]")
    .summary("run a shell or a program in a stand-in for herdr")
    .description(
      "Run ARGV, or your shell, as a coordinator in a private stand-in for herdr. The stand-in ends when ARGV does.",
    )
    .action(async (argv: string[]) => {
      assertAfterDashes(argv, cli, "Put -- before the program.");
      ignoreRepeatedSignals();
      const { runInSandbox } = await import("../../sandbox/relay.ts");
      cli.exitCode = await runInSandbox(cli.runtime, cli.streams, argv, cli.signal);
    });
}
