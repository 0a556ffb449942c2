import type { Command } from "commander";
import { IntercomError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import type { Cli } from "../cli.ts";

export function addDoctorCommand(program: Command, cli: Cli): void {
  program
    .command("doctor")
    .description("check what Intercom needs here, and change nothing")
    .action(async () => {
      const { doctor, renderChecks } = await import("../../operations/doctor.ts");
      try {
        const diagnosis = await doctor(cli.client, cli.signal);
        await cli.print(diagnosis, () => renderChecks(diagnosis.checks));
      } catch (error) {
        const checks = error instanceof IntercomError ? error.details?.checks : undefined;
        if (!cli.json && Array.isArray(checks)) await cli.write(`${printable(renderChecks(checks))}\n`);
        throw error;
      }
    });
}
