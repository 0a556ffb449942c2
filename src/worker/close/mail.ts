import type { TeamScope } from "../../team/scope.ts";

export const CALLED_OFF = "The close was called off. You stay open, so carry on with anything unfinished.";

/** Withdraws what a close told a worker and it has not read. That is untrue after the next close, or the run's end. */
export function withdrawCloseMail({ ledger, team }: TeamScope, workerId: string): void {
  const { messages } = ledger;
  const unreadNotice = "teamId = ? AND recipient = ? AND state = 'queued' AND kind = 'notice' AND text = ?";
  ledger.transaction(() => {
    messages.withdrawKind(workerId, team.id, "handoff_request");
    for (const notice of messages.many(unreadNotice, team.id, workerId, CALLED_OFF)) {
      messages.update(notice, { state: "withdrawn" });
    }
  });
}
