// The mail by which a close speaks to its worker. It holds only as long as that close does.
import { INTERCOM } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { mayLive } from "../process/identity.ts";
import type { TeamScope } from "../team/scope.ts";
import { post } from "./post.ts";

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

export function wasCloseKilled({ runtime }: TeamScope, { closer }: Worker): boolean {
  return closer !== null && !mayLive(runtime, closer.process);
}

/** Does what a killed close had no chance to: its unread request gives way to the notice that it is off. */
export function callOffKilledClose(scope: TeamScope, worker: Worker): void {
  const { ledger, team } = scope;
  if (!wasCloseKilled(scope, worker)) return;
  ledger.transaction(() => {
    if (!ledger.messages.queuedFor(team.id, worker.id).some(({ kind }) => kind === "handoff_request")) return;
    withdrawCloseMail(scope, worker.id);
    post(scope, { sender: INTERCOM, recipient: worker.id, kind: "notice", text: CALLED_OFF });
  });
}
