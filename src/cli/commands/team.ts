import type { Command } from "commander";
import { hasCode, IntercomError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { importOld, up } from "../../operations/files.ts";
import { defineOperation } from "../../operations/operation.ts";
import { fences, recover } from "../../operations/recover.ts";
import { renderLog } from "../../operations/render/log.ts";
import { DEFAULT_LOG_ENTRIES, layout, log, takeover } from "../../operations/team.ts";
import { followLog } from "../../status/log.ts";
import { collect, parseNumber } from "../arguments.ts";
import type { Cli } from "../cli.ts";

export function addTeamCommands(program: Command, cli: Cli): void {
  program
    .command("layout")
    .description("herdr-app's spaces, tabs and panes")
    .action(() => cli.run(layout, {}));

  program
    .command("log")
    .description("who did what and when, with each refusal and override")
    .option("--follow", "keep printing new entries")
    .option("--limit <count>", `how many past entries (default: ${DEFAULT_LOG_ENTRIES})`, parseNumber)
    .action(({ follow, limit }: { follow?: boolean; limit?: number }) =>
      follow ? runFollow(cli, limit) : cli.run(log, { limit }),
    );

  program
    .command("takeover")
    .description("make this terminal the team's coordinator")
    .action(() => cli.run(takeover, {}));

  program
    .command("recover [id]")
    .description("list fenced operations with their evidence, or continue one")
    .option("--abandon", "archive the record instead, and touch nothing else")
    .option("--no-handoff", "for a fenced close, as for `worker close`")
    .option("--ignore <what>", "for a fenced close, as for `worker close`", collect)
    .action((id: string | undefined, { handoff, ...options }: { handoff: boolean }) => {
      if (id !== undefined) return cli.run(recover, { ...options, id, noHandoff: !handoff });
      if (handoff && Object.keys(options).length === 0) return cli.run(fences, {});
      throw new IntercomError("usage", "That option needs the id of a record.", {
        hint: "`intercom recover` lists the ids.",
      });
    });

  program
    .command("up <file>")
    .description("start a team file's workers that aren't running, resume lost ones, and open the monitor")
    .option("--dry-run", "only show the plan")
    .action((file: string, options: object) => cli.run(up, { ...options, file }));

  program
    .command("import")
    .description("add this project's pi-intercom workers as closed, ready to resume")
    .action(() => cli.run(importOld, {}));

  program
    .command("doctor")
    .description("check what Intercom needs here; it only reads")
    .action(() => runDoctor(cli));
}

/** With `--json`, each batch of entries is one object on a line of its own. */
async function runFollow(cli: Cli, limit: number | undefined): Promise<void> {
  const following = defineOperation({
    ...log,
    run: async (context, input) => {
      const { root } = context.team;
      await followLog(context, input.limit ?? DEFAULT_LOG_ENTRIES, (entries) =>
        cli.print({ entries, root }, () => renderLog(entries)),
      );
      return { entries: [] };
    },
  });
  await cli.run(following, { limit }).catch((error: unknown) => {
    if (!hasCode(error, "cancelled")) throw error;
  });
}

async function runDoctor(cli: Cli): Promise<void> {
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
