// A task names its machine as core did when the task was added.

import type { Context } from "../team/context.ts";
import { announce } from "../team/scope.ts";

/** Gives tasks their machine's new name. If the configuration lists only the old one, they wait for it to be changed. */
export async function followRenames(context: Context): Promise<void> {
  const { config, ledger, team } = context;
  const known = ledger.machines.ofTeam(team.id);
  if (known.length === 0 || !ledger.tasks.anyUnsettled(team.id)) return;
  const { machines } = await (await context.core()).query("machine.list", {});
  for (const { coreId, listedAs } of known) {
    const name = machines.find(({ id }) => id === coreId)?.name;
    if (name === undefined || machines.some((each) => each.name === listedAs)) continue;
    if (config.machines.has(listedAs) && !config.machines.has(name)) continue;
    ledger.transaction(() => {
      const tasks = ledger.tasks.many("teamId = ? AND NOT settled AND machine = ?", team.id, listedAs);
      for (const task of tasks) ledger.tasks.update(task, { machine: name });
      if (tasks.length > 0) announce(context);
    });
  }
}
