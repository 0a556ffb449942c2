import { IntercomError } from "../../base/errors.ts";
import { hint } from "../../base/next-step.ts";
import type { TerminalRun } from "../../ledger/records.ts";
import type { Worker } from "../../ledger/workers.ts";
import { giveUpHint } from "../../lifecycle/check.ts";
import { describe } from "../../lifecycle/condition.ts";
import { abandonStep } from "../../lifecycle/fence.ts";
import { workerOf } from "../../team/names.ts";
import type { TeamScope } from "../../team/scope.ts";
import { conversationOf } from "../conversation.ts";

/** The end of step 1: refuses a running worker whose identity can't be proven. */
export function assertCanStop(scope: TeamScope, record: TerminalRun): void {
  if (scope.runtime.platform === "win32") {
    const message = `Not closed: ${describe(record)} still runs, and Intercom can't prove a worker's identity on Windows.`;
    throw new IntercomError("unsupported_platform", message, {
      hint: hint`Ask it for its handoff, end it in its tab and close again, or run the team under WSL. To leave it running and drop it from the team: ${abandonStep(record)}.`,
    });
  }
  assertIdentity(scope, workerOf(scope, record), record);
}

/**
 * Refuses a running worker that can't be proven to be the one that was started, and returns whether its transcript
 * exists. `checkClosable` checks the process's start time.
 */
export function assertIdentity({ ledger }: TeamScope, worker: Worker, record: TerminalRun): boolean {
  const refuse = (why: string): IntercomError =>
    new IntercomError("identity_changed", `Not closed: ${why}.`, { hint: giveUpHint(record) });
  if (record.process === null)
    throw refuse(`the process of ${describe(record)} could not be identified when it started`);
  const conversation = conversationOf(worker);
  if (conversation === undefined) return false;

  const check = conversation.reader.verify(conversation);
  const subject = `the transcript of ${describe(record)}, ${conversation.transcript},`;
  if (check.kind === "other") throw refuse(`${subject} ${check.why}`);
  if (check.kind === "absent" && worker.transcriptSeen) throw refuse(`${subject} is gone`);
  if (check.kind === "ours" && !worker.transcriptSeen) ledger.workers.update(worker, { transcriptSeen: true });
  return check.kind === "ours";
}
