import * as z from "zod/mini";
import { IGNORE_FLAG } from "./command.ts";
import { list } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { overridesOf } from "./overrides.ts";

export const monitorOpen: Operation<"openMonitor"> = {
  name: "monitor open",
  access: "lead",
  effect: "acts",
  input: { placement: z.optional(z.enum(["panel", "tab"])) },
  audit: () => ({}),
  run: async (context, { placement }) => (await import("../monitor/monitor.ts")).openMonitor(context, placement),
  render: ({ terminal, placement, opened }) =>
    `The monitor ${opened ? "is" : "was already"} open in a ${placement} (${terminal}).`,
  command: {
    description: "open the monitor above the coordinator, or in a tab",
    fields: { placement: { value: "placement", help: "panel or tab (default: panel)" } },
  },
  tool: {
    name: "intercom_open_monitor",
    description: "Open a live view of the team for the user.",
    fields: { placement: true },
  },
};

export const monitorClose: Operation<"closeMonitor"> = {
  name: "monitor close",
  access: "lead",
  effect: "acts",
  input: { ignore: list },
  audit: ({ ignore }) => ({ overrides: overridesOf({ ignore }) }),
  run: async (context, { ignore = [] }) => (await import("../monitor/monitor.ts")).closeMonitor(context, ignore),
  render: ({ terminal, note }) =>
    terminal ? `Closed the monitor (${terminal}).${note ? ` ${note}` : ""}` : "No monitor is open.",
  command: { description: "stop the monitor and remove its pane", fields: { ignore: IGNORE_FLAG } },
  tool: { name: "intercom_close_monitor", description: "Close the team's monitor.", destructive: true, fields: {} },
};
