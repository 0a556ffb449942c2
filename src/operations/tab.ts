import * as z from "zod/mini";
import { renameWorkerTab } from "../worker/rename.ts";
import { defineOperation, flag, flagsSet } from "./operation.ts";

export const tabRename = defineOperation({
  name: "tab rename",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ target: z.string(), title: z.string(), unmanaged: flag }),
  audit: ({ target, title, unmanaged }) => ({
    subject: target,
    detail: title,
    overrides: flagsSet({ "--unmanaged": unmanaged }),
  }),
  run: renameWorkerTab,
  render: ({ terminal, title, written }) =>
    `The tab of ${terminal} ${written ? "is now" : "was already"} named "${title}".`,
});
