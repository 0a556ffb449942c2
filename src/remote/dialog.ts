// The permission dialog of a worker on another machine. That machine checks again that the request is open.

import type { SeenDialog } from "../hosts/permission.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { requireWorker } from "../team/names.ts";
import { callAbout } from "./call.ts";
import { assertAnswers } from "./sync.ts";

export async function remoteDialog(context: Context, worker: Worker): Promise<SeenDialog> {
  await assertAnswers(context, worker, 0);
  return {
    isAtDialog: requireWorker(context, worker.id).remote?.seen?.state === "blocked",
    give: async (request, answer) =>
      (await callAbout(context, worker, "answer", { worker: worker.id, request, answer })).dialogClosed,
  };
}
