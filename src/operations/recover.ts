import { examine, recoverById } from "../recovery/recover.ts";
import { list, onOff, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { overridesOf } from "./overrides.ts";
import { renderExamination, renderRecovered } from "./render/recover.ts";

export const fences: Operation<"fences"> = {
  name: "recover",
  access: "anyone",
  effect: "reads",
  input: {},
  run: examine,
  render: renderExamination,
  command: null,
};

export const recover: Operation<"recover"> = {
  name: "recover",
  access: "lead",
  effect: "acts",
  input: { id: text, abandon: onOff, noHandoff: onOff, ignore: list },
  audit: ({ id, abandon, noHandoff, ignore }) => ({
    subject: id,
    overrides: overridesOf({ abandon, noHandoff, ignore }),
  }),
  run: (context, { id, abandon = false, noHandoff = false, ignore = [] }) =>
    recoverById(context, id, { abandon, noHandoff, ignore }),
  render: renderRecovered,
  command: {
    description: "list the operations that stopped part of the way, with evidence, or continue one",
    fields: {
      id: "[id]",
      abandon: {
        help: "give it up instead: archive its record, and change nothing else but to take back a merge's files",
      },
      noHandoff: { help: "when continuing a close: the same as for `worker close`" },
      ignore: { value: "what", help: "when continuing a close: the same as for `worker close`" },
    },
    withoutArgument: fences,
  },
};
