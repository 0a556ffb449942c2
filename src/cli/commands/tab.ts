import type { Command } from "commander";
import { tabRename } from "../../operations/tab.ts";
import { takingText } from "../arguments.ts";
import type { Cli } from "../cli.ts";

export function addTabCommand(program: Command, cli: Cli): void {
  takingText(program.command("tab").description("name a worker's tab").command("rename <worker> <title>"), cli)
    .description("rename the tab of a worker, given its name or terminal")
    .option("--unmanaged", "allow the exact address of a terminal that Intercom didn't start")
    .action(async (target: string, title: string, options: object) =>
      cli.run(tabRename, { ...options, target, title: (await cli.text("title", title)).replace(/\n$/, "") }),
    );
}
