import type { Command } from "commander";
import { status } from "../../operations/status.ts";
import type { Cli } from "../cli.ts";

export function addStatusCommand(program: Command, cli: Cli): void {
  program
    .command("status")
    .description("each worker's task, state, report, unread mail and handoff")
    .option("--all", "every team")
    .action((options: object) => cli.run(status, options));
}
