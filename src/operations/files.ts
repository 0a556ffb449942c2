// The operations that read a team from a file.

import { onOff, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderImported, renderUp } from "./render/files.ts";
import { ONE_LOOK_MS } from "./run.ts";

export const up: Operation<"up"> = {
  name: "up",
  access: "lead",
  effect: "acts",
  machinesMs: ONE_LOOK_MS,
  input: { file: text, dryRun: onOff },
  run: async (context, { file, dryRun = false }) => (await import("./up.ts")).teamUp(context, file, dryRun),
  render: renderUp,
  command: {
    description: "start a team file's workers that aren't running, resume lost ones, and open the monitor",
    fields: { file: "<file>", dryRun: { help: "only show the plan" } },
  },
};

export const importWorkers: Operation<"importWorkers"> = {
  name: "import",
  access: "lead",
  effect: "acts",
  input: {},
  audit: () => ({}),
  run: async (context) => (await import("../compat/import.ts")).importWorkers(context),
  render: renderImported,
  command: { description: "add this project's pi-intercom workers as closed workers, ready to resume", fields: {} },
};
