import { drawLayout } from "../doc-adapter/draw.ts";
import { outline } from "../doc-adapter/outline.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import { DEFAULT_LOG_ENTRIES, followLog, readLog } from "../status/log.ts";
import type { Context } from "../team/context.ts";
import { takeOver } from "../team/coordinator.ts";
import { count, onOff, optionalText } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderLog } from "./render/log.ts";
import { renderTeamResumed } from "./render/resume.ts";
import { MARKDOWN, PLAIN, renderSummary } from "./render/summary.ts";
import { FIRST_LOOK_MS, ONE_LOOK_MS } from "./run.ts";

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
  readsLedgerOnly: true,
  machinesMs: FIRST_LOOK_MS,
  input: { name: optionalText, since: optionalText, limit: count },
  run: async (context, request) => ({ entries: readLog(context, request) }),
  render: ({ entries }) => renderLog(entries) || "No entries.",
  command: {
    description: "show who did what and when, with each refusal and override",
    fields: {
      name: "[name]",
      since: { value: "time", help: "an age such as 10m, 2h or 1d, or a local time such as 14:30 or 2026-03-01" },
      limit: { value: "count", help: `how many past entries (default: ${DEFAULT_LOG_ENTRIES}, or all with --since)` },
    },
    follow: {
      help: "keep printing new entries",
      run: (context, request, print) => followLog(context, request, (entries) => print({ entries })),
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

export const resumeTeam: Operation<"resumeTeam"> = {
  name: "resume",
  access: "lead",
  effect: "acts",
  input: {},
  machinesMs: ONE_LOOK_MS,
  audit: () => ({}),
  run: async (context) => (await import("./resume.ts")).resumeTeam(context),
  render: renderTeamResumed,
  command: {
    description: "bring the team back after a reboot: its coordinator, its unfinished workers and its monitor",
    fields: {},
  },
};

export const summary: Operation<"summary"> = {
  name: "summary",
  access: "lead",
  effect: "reads",
  readsLedgerOnly: true,
  input: { since: optionalText, markdown: onOff },
  run: async (context, { since, markdown }) => {
    const found = await (await import("../status/summary.ts")).summarize(context, since);
    return markdown ? { ...found, markdown: renderSummary({ ...found, root: context.team.root }, MARKDOWN) } : found;
  },
  render: (result) => result.markdown ?? renderSummary(result, PLAIN),
  command: {
    description: "say what was merged, what is left and where, and what it took",
    fields: {
      since: {
        value: "time",
        help: "an age such as 12h, a local time or date, or yesterday (default: from the start)",
      },
      markdown: { help: "write it as Markdown" },
    },
  },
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
