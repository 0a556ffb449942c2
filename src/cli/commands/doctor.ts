import type { Command } from "commander";
import { IntercomError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import type { Cli } from "../cli.ts";
import { confirming } from "../confirm.ts";
import { ignoreRepeatedSignals } from "../signals.ts";

export function addDoctorCommand(program: Command, cli: Cli): void {
  program
    .command("doctor")
    .description("check what Intercom needs here, and change nothing")
    .option("--live", "instead, run a scripted worker in this window to check what Intercom assumes about herdr")
    .option("--yes", "with --live: don't ask")
    .action(({ live, yes = false }: { live?: boolean; yes?: boolean }) => {
      if (!live) return checkNeeds(cli);
      const check = (confirmed: boolean): Promise<void> => checkLive(cli, confirmed);
      return confirming(
        cli,
        { question: "Go ahead?" },
        () => check(yes),
        () => check(true),
      );
    });
}

async function checkNeeds(cli: Cli): Promise<void> {
  const { doctor, renderChecks } = await import("../../operations/doctor.ts");
  try {
    const diagnosis = await doctor(cli.client, cli.signal);
    await cli.print(diagnosis, () => renderChecks(diagnosis.checks));
  } catch (error) {
    const checks = error instanceof IntercomError ? error.details?.checks : undefined;
    if (!cli.json && Array.isArray(checks)) await cli.write(`${printable(renderChecks(checks))}\n`);
    throw error;
  }
}

async function checkLive(cli: Cli, yes: boolean): Promise<void> {
  const { liveCheck, reportIn } = await import("../../live-check/live-check.ts");
  // The check has a team of its own, and a worker must not pass for a user by naming another.
  cli.options = { socket: cli.options.socket };
  if (yes) ignoreRepeatedSignals();
  try {
    const report = await liveCheck(cli.client, yes, cli.signal);
    await cli.print(report, () => report.text);
  } catch (error) {
    const report = reportIn(error);
    // The error may say how to finish the clean-up, so a failure to write the report must not replace it.
    if (!cli.json && report) await cli.write(`${report}\n`).catch(() => undefined);
    throw error;
  }
}
