import { Argument, type Command } from "commander";
import { AGENTS, type Agent } from "../../hosts/registry.ts";
import type { SetupOptions } from "../../setup/setup.ts";
import { reportingChanges } from "../../team/changes.ts";
import type { Cli } from "../cli.ts";

export function addSetupCommand(program: Command, cli: Cli): void {
  program
    .command("setup")
    .description("let an agent coordinate, by adding Intercom to its own settings")
    .addArgument(new Argument("<agent>").choices(AGENTS))
    .option("--dry-run", "show the changes, and write nothing")
    .option("--undo", "take Intercom out again")
    .action(async (agent: Agent, options: SetupOptions) => {
      const { renderSetup, setUp } = await import("../../setup/setup.ts");
      await reportingChanges(async () => {
        const result = await setUp(cli.runtime, agent, options);
        await cli.print(result, () => renderSetup(result));
      });
    });
}
