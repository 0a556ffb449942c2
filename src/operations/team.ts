import * as z from "zod/mini";
import { drawLayout } from "../doc-adapter/draw.ts";
import { outline } from "../doc-adapter/outline.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { closeMonitor, openMonitor } from "../monitor/monitor.ts";
import { readLog } from "../status/log.ts";
import type { Context } from "../team/context.ts";
import { takeOver } from "../team/coordinator.ts";
import { closeOverrides, count, defineOperation, list } from "./operation.ts";
import { renderLog } from "./render/log.ts";

export const DEFAULT_LOG_ENTRIES = 50;

export const layout = defineOperation({
  name: "layout",
  access: "anyone",
  effect: "reads",
  input: z.strictObject({}),
  run: async (context) => {
    const { document, version } = await readLayout(await context.core());
    return { version, ...outline(document), members: membersOf(context) };
  },
  render: (result) => drawLayout(result, result.members),
});

export const log = defineOperation({
  name: "log",
  access: "lead",
  effect: "reads",
  input: z.strictObject({ limit: count }),
  run: async (context, { limit = DEFAULT_LOG_ENTRIES }) => ({ entries: readLog(context, limit) }),
  render: ({ entries }) => renderLog(entries) || "Nothing has happened in this team.",
});

export const takeover = defineOperation({
  name: "takeover",
  access: "lead",
  effect: "acts",
  input: z.strictObject({}),
  audit: () => ({}),
  run: takeOver,
  render: ({ coordinator, previous, root }) =>
    `${coordinator} now coordinates the team at ${root}${previous && previous !== coordinator ? `, in place of ${previous}` : ""}.`,
});

export const monitorOpen = defineOperation({
  name: "monitor open",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ placement: z.optional(z.enum(["panel", "tab"])) }),
  audit: () => ({}),
  run: (context, { placement }) => openMonitor(context, placement),
  render: ({ terminal, placement, opened }) =>
    `The monitor ${opened ? "is" : "was already"} open in a ${placement} (${terminal}).`,
});

export const monitorClose = defineOperation({
  name: "monitor close",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ ignore: list }),
  audit: (flags) => ({ overrides: closeOverrides(flags) }),
  run: (context, { ignore = [] }) => closeMonitor(context, ignore),
  render: ({ terminal, note }) =>
    terminal ? `Closed the monitor (${terminal}).${note ? ` ${note}` : ""}` : "No monitor is open.",
});

/** What each of the team's terminals is, by address. */
function membersOf({ ledger, team }: Context): Record<string, string> {
  const seat = ledger.teams.find(team.id)?.seat;
  const owned = ledger.records
    .open(team.id)
    .flatMap(({ terminal, workerId, title }): [string, string][] =>
      terminal ? [[terminal.address, workerId ? `worker ${title}` : "monitor"]] : [],
    );
  return Object.fromEntries(seat ? [[seat.address, "coordinator"], ...owned] : owned);
}
