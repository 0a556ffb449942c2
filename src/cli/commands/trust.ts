import type { Command } from "commander";
import type { Terminal } from "../../project/consent.ts";
import { reportingChanges } from "../../team/changes.ts";
import type { Cli } from "../cli.ts";
import { askYesOrNo, hasTerminal } from "../confirm.ts";

export function addTrustCommand(program: Command, cli: Cli): void {
  program
    .command("trust")
    .description("show a project's commands and merge settings, and ask whether they may be used")
    .option("--revoke", "withdraw your trust")
    .action(async ({ revoke }: { revoke?: boolean }) => {
      const { renderTrust, revokeTrust, trustProject } = await import("../../project/consent.ts");
      const terminal: Terminal = {
        isPresent: hasTerminal(cli),
        confirm: (text, question) => askYesOrNo(cli, `${text}\n`, question),
      };
      await reportingChanges(async () => {
        const result = await (revoke ? revokeTrust : trustProject)(cli.client, terminal);
        await cli.print(result, () => renderTrust(result));
      });
    });
}
