import * as z from "zod/mini";
import { examine, recoverById } from "../recovery/recover.ts";
import { closeOverrides, defineOperation, flag, flagsSet, list } from "./operation.ts";
import { renderExamination, renderRecovered } from "./render/recover.ts";

export const fences = defineOperation({
  name: "recover",
  access: "anyone",
  effect: "reads",
  input: z.strictObject({}),
  run: (context) => examine(context),
  render: renderExamination,
});

export const recover = defineOperation({
  name: "recover",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ id: z.string(), abandon: flag, noHandoff: flag, ignore: list }),
  audit: ({ id, abandon, ...flags }) => ({
    subject: id,
    overrides: [...flagsSet({ "--abandon": abandon }), ...closeOverrides(flags)],
  }),
  run: (context, { id, abandon = false, noHandoff = false, ignore = [] }) =>
    recoverById(context, id, { abandon, noHandoff, ignore }),
  render: renderRecovered,
});
