import type { Command } from "commander";
import { step } from "../../base/next-step.ts";
import { status } from "../../operations/status.ts";
import type { Cli } from "../cli.ts";

/** What people and models guess when they want `status`. The help lists only `status`. */
export function addListCommand(parent: Command, cli: Cli): void {
  parent
    .command("list", { hidden: true })
    .alias("ls")
    .description(`the same as ${step("status")}`)
    .option("--all", "show every team")
    .action(({ all }: { all?: boolean }) => cli.run(status, { all }));
}
