import type { Command } from "commander";
import { status } from "../../operations/status.ts";
import type { Cli } from "../cli.ts";

export function addWatchCommand(monitor: Command, cli: Cli): void {
  monitor
    .command("watch")
    .description("show the team here, live; or print one table if this is not a terminal")
    .action(async () => {
      if (cli.json) return cli.run(status, {});
      if (cli.streams.stdout.isTTY && cli.runtime.env.TERM !== "dumb") {
        const { watchTeam } = await import("../../monitor/screen/watch.ts");
        return watchTeam(cli.client, cli.streams, cli.signal);
      }
      const { plainTable } = await import("../../monitor/screen/table.ts");
      return cli.run({ ...status, render: plainTable }, {});
    });
}
