import { readStatus } from "../status/status.ts";
import { onOff, optionalText } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderStatus } from "./render/status.ts";
import { paged, quote } from "./render/text.ts";
import { customTool, described, offsetField } from "./tool.ts";
import { workerRead, workerShow } from "./worker.ts";

export const status: Operation<"status"> = {
  name: "status",
  access: "anyone",
  effect: "reads",
  input: { all: onOff },
  run: (context, { all = false }) => readStatus(context, all),
  render: renderStatus,
  command: {
    description: "show each worker's task, state, report, unread mail and handoff",
    fields: { all: { help: "show every team" } },
  },
  tool: customTool({
    name: "intercom_worker_status",
    description:
      "Show the team: each worker's task, state, report and unread mail. With a name, show that worker in full.",
    pages: true,
    ownFields: () => ({
      name: optionalText,
      screen: described(onOff, "Show that worker's screen instead (coordinator only)"),
      offset: offsetField(),
    }),
    run: async (call, { name, screen, offset }) => {
      if (name === undefined) return paged(await call.runAndRender(status, {}), offset);
      if (screen) return paged(quote(await call.runAndRender(workerRead, { name })), offset);
      return paged(await call.runAndRender(workerShow, { name }), offset);
    },
    steps: { "worker show": (input) => input, "worker read": (input) => ({ ...input, screen: true }) },
  }),
};
