import * as z from "zod/mini";
import { oldFences } from "../compat/monitor.ts";
import { readStatus } from "../status/status.ts";
import { defineOperation, flag } from "./operation.ts";
import { renderStatus } from "./render/status.ts";

export const status = defineOperation({
  name: "status",
  access: "anyone",
  effect: "reads",
  input: z.strictObject({ all: flag }),
  run: async (context, { all = false }) => readStatus(context, all, oldFences(context)),
  render: renderStatus,
});
