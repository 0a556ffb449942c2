import * as z from "zod/mini";
import { isOldFence, oldFences, recoverOldRecord } from "../compat/monitor.ts";
import { examine, recoverRecord } from "../recovery/recover.ts";
import { closeOverrides, defineOperation, flag, flagsSet, list } from "./operation.ts";
import { renderExamination, renderRecovered } from "./render/recover.ts";

export const fences = defineOperation({
  name: "recover",
  access: "anyone",
  effect: "reads",
  input: z.strictObject({}),
  run: async (context) => {
    const found = await examine(context);
    return { ...found, fences: [...found.fences, ...oldFences(context)] };
  },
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
    isOldFence(id)
      ? recoverOldRecord(context, id, abandon)
      : recoverRecord(context, id, { abandon, noHandoff, ignore }),
  render: renderRecovered,
});
