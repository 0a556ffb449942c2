import type { Command } from "commander";
import { monitorClose, monitorOpen } from "../../operations/team.ts";
import { collect } from "../arguments.ts";
import type { Cli } from "../cli.ts";
import { addWatchCommand } from "./watch.ts";

export function addMonitorCommands(program: Command, cli: Cli): void {
  const monitor = program.command("monitor").description("open, close or watch the team's monitor");

  monitor
    .command("open")
    .description("open the monitor above the coordinator, or in a tab")
    .option("--placement <placement>", "panel or tab (default: panel)")
    .action((options: object) => cli.run(monitorOpen, options));

  monitor
    .command("close")
    .description("stop the monitor and remove its pane")
    .option("--ignore <what>", "waive one named machine or terminal in the descendant check", collect)
    .action((options: object) => cli.run(monitorClose, options));

  addWatchCommand(monitor, cli);
}
