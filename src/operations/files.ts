import * as z from "zod/mini";
import { defineOperation, flag } from "./operation.ts";
import { renderImported, renderUp } from "./render/files.ts";

export const up = defineOperation({
  name: "up",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ file: z.string(), dryRun: flag }),
  run: async (context, { file, dryRun = false }) => (await import("./up.ts")).teamUp(context, file, dryRun),
  render: renderUp,
});

export const importOld = defineOperation({
  name: "import",
  access: "lead",
  effect: "acts",
  input: z.strictObject({}),
  audit: () => ({}),
  run: async (context) => (await import("../compat/import.ts")).importWorkers(context),
  render: renderImported,
});
