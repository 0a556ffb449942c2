// A report speaks only for the instructions that came before it.
import { COORDINATOR, type Message, USER } from "../ledger/messages.ts";
import type { Report, Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

/** Whether this mail to a worker can change what it is meant to do. */
export function isInstruction({ sender, kind, about }: Pick<Message, "sender" | "kind" | "about">): boolean {
  if (sender === COORDINATOR || sender === USER) return kind !== "question";
  // Only the board sends these kinds with an `about`.
  return about !== null && (kind === "message" || kind === "task");
}

/** Whether the report says that its worker needs someone, and no instruction has followed it. */
export function isStuck(report: Report | null): report is Report & { status: "blocked" | "needs_decision" } {
  return (report?.status === "blocked" || report?.status === "needs_decision") && !report.outdated;
}

/** The worker's report, which is also outdated while an instruction that was sent after it is still unread. */
export function currentReport({ ledger, team }: TeamScope, { id, report }: Worker): Report | null {
  if (report === null || report.outdated) return report;
  const instructed = ledger.messages.queuedSince(team.id, id, report.atMs).some(isInstruction);
  return instructed ? { ...report, outdated: true } : report;
}
