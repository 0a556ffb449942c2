import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { logEvent } from "../team/log.ts";
import { requireWorker } from "../team/names.ts";
import { defineOperation, flag } from "./operation.ts";
import { renderPurge } from "./render/purge.ts";

export const workerPurge = defineOperation({
  name: "worker purge",
  access: "lead",
  effect: "acts",
  input: z.strictObject({ name: z.string(), dryRun: flag, yes: flag }),
  run: async (context, { name, dryRun, yes }) => {
    const { listPurge, purgeWorker } = await import("../worker/purge/purge.ts");
    const worker = requireWorker(context, name);
    if (dryRun) return listPurge(context, worker);
    if (!yes) {
      const listing = await listPurge(context, worker);
      throw new IntercomError("confirmation_required", renderPurge(listing), {
        hint: `This can't be undone. To go ahead: \`intercom worker purge ${worker.id} --yes\`.`,
        details: { ...listing },
      });
    }
    // A refusal's line goes with the worker's other rows in the end. The purge's own line stays, with only the id.
    const purged = await purgeWorker(context, worker).catch((error: unknown) => {
      logEvent(context, { action: "worker purge", subject: worker.name, workerId: worker.id }, context.failure(error));
      throw error;
    });
    logEvent(context, { action: "worker purge", subject: worker.id });
    return purged;
  },
  render: renderPurge,
});
