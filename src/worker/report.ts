import { assertByteLimit, LIMITS } from "../base/limits.ts";
import { raiseEpoch } from "../handoff/epoch.ts";
import { isAgent } from "../hosts/registry.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import type { ReportStatus, Worker } from "../ledger/workers.ts";
import { store } from "../mail/post.ts";
import { mailId } from "../mail/view.ts";
import { announce, type TeamScope } from "../team/scope.ts";

/**
 * Saves the worker's report. Every status but `working` is news, and goes to the coordinator as mail.
 * Returns that message's id.
 */
export function saveReport(scope: TeamScope, worker: Worker, status: ReportStatus, summary: string): string | null {
  assertByteLimit("report", summary, LIMITS.messageBytes);
  const { ledger, runtime } = scope;
  const news = ledger.transaction(() => {
    ledger.workers.update(worker, { report: { status, summary, atMs: runtime.now() } });
    if (status !== "working")
      return store(scope, { sender: worker.id, recipient: COORDINATOR, kind: "report", status, text: summary });
    // It is the only sign that a command worker has gone back to work since its handoff.
    if (!isAgent(worker.agent)) raiseEpoch(scope, worker.id);
    return undefined;
  });
  announce(scope, ...(news ? [COORDINATOR] : [worker.id]));
  return news ? mailId(news.message.id) : null;
}
