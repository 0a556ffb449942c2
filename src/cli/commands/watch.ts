import type { Command } from "commander";
import { hasCode } from "../../base/errors.ts";
import { pause } from "../../base/wait.ts";
import { status } from "../../operations/team.ts";
import type { Cli } from "../cli.ts";

const REDRAW_MS = 1000;

export function addWatchCommand(monitor: Command, cli: Cli): void {
  monitor
    .command("watch")
    .description("show the team here")
    .action(async () => {
      const { stdout } = cli.streams;
      if (!stdout.isTTY || cli.json) return cli.run(status, {});
      try {
        for (;;) {
          stdout.cursorTo(0, 0);
          stdout.clearScreenDown();
          await cli.run(status, {});
          await pause(REDRAW_MS, cli.signal);
        }
      } catch (error) {
        if (!hasCode(error, "cancelled")) throw error;
      }
    });
}
