import { diffAnywhere } from "../remote/anywhere.ts";
import { requireWorker } from "../team/names.ts";
import { onOff, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderDiff } from "./render/diff.ts";

export const workerDiff: Operation<"diffWorker"> = {
  name: "worker diff",
  access: "anyone",
  effect: "reads",
  readsLedgerOnly: true,
  input: { name: text, stat: onOff },
  run: (context, { name, stat }) => diffAnywhere(context, requireWorker(context, name), !stat),
  render: (diff) => renderDiff(diff),
  command: {
    description: "show a worker's change against its target branch, uncommitted files included",
    fields: { name: "<name>", stat: { help: "only list the files, with their lines added and removed" } },
  },
};
