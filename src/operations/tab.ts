import { findWorker } from "../team/names.ts";
import { onOff, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { overridesOf } from "./overrides.ts";
import { customTool, described } from "./tool.ts";

export const tabRename: Operation<"renameTab"> = {
  name: "tab rename",
  access: "lead",
  effect: "acts",
  input: { target: text, title: text, unmanaged: onOff },
  audit: ({ target, title, unmanaged }) => ({ subject: target, detail: title, overrides: overridesOf({ unmanaged }) }),
  run: async (context, input) => {
    const { ledger, team } = context;
    const byAddress = (): string => ledger.records.openAt(input.target, team.coreId)[0]?.workerId ?? "";
    const worker = ledger.machines.any(team.id)
      ? (findWorker(context, input.target) ?? findWorker(context, byAddress()))
      : undefined;
    if (worker?.remote) return (await import("../remote/inspect.ts")).renameRemote(context, worker, input.title);
    return (await import("../worker/rename.ts")).renameWorkerTab(context, input);
  },
  render: ({ terminal, title, written }) =>
    `The tab of ${terminal} ${written ? "is now" : "was already"} named "${title}".`,
  command: {
    description: "rename the tab of a worker, given its name or terminal",
    fields: {
      target: "<worker>",
      title: "<title>",
      unmanaged: { help: "allow the exact address of a terminal that Intercom didn't start" },
    },
    stdin: { field: "title", what: "title", dropFinalNewline: true },
  },
  tool: customTool({
    name: "intercom_rename_tab",
    description: "Rename a worker's tab. Mail still goes to its old name.",
    ownFields: () => ({ name: described(text, "The worker"), title: text }),
    run: (call, { name, title }) => call.runAndRender(tabRename, { target: name, title }),
    steps: { "tab rename": ({ target, ...rest }) => ({ name: target, ...rest }) },
  }),
};
