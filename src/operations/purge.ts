import { IntercomError, toIntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { purgeAnywhere } from "../remote/anywhere.ts";
import { logEvent } from "../team/log.ts";
import { requireWorker } from "../team/names.ts";
import { onOff, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderPurge } from "./render/purge.ts";

export const workerPurge: Operation<"purgeWorker"> = {
  name: "worker purge",
  access: "lead",
  effect: "acts",
  input: { name: text, dryRun: onOff, yes: onOff, compact: onOff },
  run: async (context, { name, dryRun, yes, compact = false }) => {
    const worker = requireWorker(context, name);
    if (dryRun) return purgeAnywhere(context, worker, { dryRun: true, compact });
    if (!yes) {
      const listing = await purgeAnywhere(context, worker, { dryRun: true, compact });
      throw new IntercomError("confirmation_required", renderPurge(listing), {
        hint: hint`This can't be undone. To go ahead: ${step("worker purge", { name: worker.id, yes: true, ...(compact && { compact }) })}.`,
        details: { ...listing },
      });
    }
    // A failure is logged under the worker, so a later purge deletes that line too. A success is logged with only the
    // worker's id, and that line stays.
    const purged = await purgeAnywhere(context, worker, { dryRun: false, compact }).catch((error: unknown) => {
      logEvent(context, { action: "worker purge", subject: worker.name, workerId: worker.id }, toIntercomError(error));
      throw error;
    });
    logEvent(context, { action: "worker purge", subject: worker.id });
    return purged;
  },
  render: renderPurge,
  command: {
    description: "delete a closed worker's conversation, mail and handoffs",
    fields: {
      name: "<name>",
      dryRun: { help: "only list what would be deleted" },
      yes: { help: "don't ask" },
      compact: { help: "rewrite even a large ledger, which holds up other commands" },
    },
    confirm: {
      question: "Delete these for good?",
      // By id, as the name may have passed to another worker while the person was reading.
      confirmed: (input, { details }) => ({ ...input, name: String(details?.id), yes: true }),
    },
  },
};
