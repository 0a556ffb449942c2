// `machines.<name>.maxWorkers`, and which machines a model or a file may name.

import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { plural, printableLine, shorten } from "../base/text.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";

/** The open workers on the machine that has, or had, this name. */
export function workersOn({ ledger, team }: TeamScope, name: string): Worker[] {
  return ledger.machines
    .ofTeam(team.id)
    .filter((machine) => machine.name === name || machine.listedAs === name)
    .flatMap(({ id }) => ledger.workers.openOn(team.id, id));
}

export function capOn({ config }: Context, name: string): number | null {
  return config.machines.get(name)?.maxWorkers ?? null;
}

/** Called in the transaction that saves the intent, so that starts made together can't pass the cap. */
export function assertRoomOn(context: Context, { name, listedAs }: Pick<Machine, "name" | "listedAs">): void {
  const listed = context.config.machines.has(name) ? name : listedAs;
  const cap = capOn(context, listed);
  if (cap === null || workersOn(context, name).length < cap) return;
  throw new IntercomError("not_allowed", `${name} already has its cap of ${plural(cap, "open worker")}.`, {
    hint: `Close one, or raise machines.${listed}.maxWorkers in your configuration.`,
  });
}

/** A tool and a team file may name only the machines that the user has listed. A person's command may name any. */
export function assertListed({ config: { machines } }: Context, name: string): void {
  if (machines.has(name)) return;
  const listed = machines.size > 0 ? `Those listed are: ${[...machines.keys()].join(", ")}.` : "None is listed.";
  throw new IntercomError(
    "invalid_input",
    `The machine "${printableLine(shorten(name, LIMITS.nameCharacters))}" is not listed in the user's configuration.`,
    {
      hint: `${listed} The user can add one under "machines" in ~/.config/herdr-intercom/config.json.`,
    },
  );
}
