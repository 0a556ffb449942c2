import { drawLayout } from "../doc-adapter/draw.ts";
import { outline } from "../doc-adapter/outline.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";
import { takeOver } from "../team/coordinator.ts";
import { count } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderLog } from "./render/log.ts";

const DEFAULT_LOG_ENTRIES = 50;

export const layout: Operation<"layout"> = {
  name: "layout",
  access: "anyone",
  effect: "reads",
  input: {},
  run: async (context) => {
    const { document, version } = await readLayout(await context.core());
    return { version, ...outline(document), members: membersOf(context) };
  },
  render: (result) => drawLayout(result, result.members),
  command: { description: "show herdr-app's spaces, tabs and panes", fields: {} },
};

export const log: Operation<"log"> = {
  name: "log",
  access: "lead",
  effect: "reads",
  input: { limit: count },
  run: async (context, { limit = DEFAULT_LOG_ENTRIES }) => {
    const { readLog } = await import("../status/log.ts");
    return { entries: readLog(context, limit) };
  },
  render: ({ entries }) => renderLog(entries) || "Nothing has happened in this team.",
  command: {
    description: "show who did what and when, with each refusal and override",
    fields: { limit: { value: "count", help: `how many past entries (default: ${DEFAULT_LOG_ENTRIES})` } },
    follow: {
      help: "keep printing new entries",
      run: async (context, { limit = DEFAULT_LOG_ENTRIES }, print) => {
        const { followLog } = await import("../status/log.ts");
        await followLog(context, limit, (entries) => print({ entries }));
      },
    },
  },
};

export const takeover: Operation<"takeover"> = {
  name: "takeover",
  access: "lead",
  effect: "acts",
  input: {},
  audit: () => ({}),
  run: takeOver,
  render: ({ coordinator, previous, root }) =>
    `${coordinator} now coordinates the team at ${root}${previous && previous !== coordinator ? `, in place of ${previous}` : ""}.`,
  command: { description: "make this terminal the team's coordinator", fields: {} },
};

/** What each of the team's terminals is, by address. */
function membersOf({ ledger, team }: Context): Record<string, string> {
  const coordinator = ledger.teams.find(team.id)?.seat;
  const owned = ledger.records
    .open(team.id)
    .flatMap(({ terminal, workerId, title }): [string, string][] =>
      terminal ? [[terminal.address, workerId ? `worker ${title}` : "monitor"]] : [],
    );
  return Object.fromEntries(coordinator ? [[coordinator.address, "coordinator"], ...owned] : owned);
}
