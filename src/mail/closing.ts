// The mail that a close sends its worker: the request for a handoff, and the notice that the close is off.
import { INTERCOM } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { mayLive } from "../process/identity.ts";
import type { TeamScope } from "../team/scope.ts";
import { type Draft, post } from "./post.ts";

const CALLED_OFF = "The close was called off. You stay open, so carry on with anything unfinished.";

/**
 * Finds the unread notices that a close is off. Older builds store no reason, so they are known by their shape: a
 * notice that is about no worker and that follows a handoff request. The only other notice without `about` introduces
 * an imported worker, and comes before its first run. Any new kind of notice to a worker must set `about`.
 */
const UNREAD_CALLED_OFF = `teamId = ? AND recipient = ? AND state = 'queued' AND kind = 'notice' AND about IS NULL
  AND EXISTS (SELECT 1 FROM messages AS request
    WHERE request.id < messages.id AND request.recipient = messages.recipient AND request.kind = 'handoff_request')`;

const UNREAD_REQUEST = "teamId = ? AND recipient = ? AND state = 'queued' AND kind = 'handoff_request'";

/** Returns the request's id. */
export function postHandoffRequest(scope: TeamScope, workerId: string, text: string): number {
  return replaceCloseMail(scope, workerId, { kind: "handoff_request", text });
}

export function postCalledOff(scope: TeamScope, workerId: string): void {
  replaceCloseMail(scope, workerId, { kind: "notice", reason: "called_off", text: CALLED_OFF });
}

/** Whether the worker has been sent a handoff request since the message `afterId`, and not told that the close is off. */
export function expectsClose({ ledger }: TeamScope, workerId: string, afterId: number): boolean {
  const latest = "id > ? AND recipient = ? AND (kind = 'handoff_request' OR reason = 'called_off') ORDER BY id DESC";
  return ledger.messages.one(latest, afterId, workerId)?.kind === "handoff_request";
}

/** Withdraws a close's unread mail, which is no longer true once another close begins or the run ends. */
export function withdrawCloseMail({ ledger, team }: TeamScope, workerId: string): void {
  const { messages } = ledger;
  ledger.transaction(() => {
    messages.withdrawKind(workerId, team.id, "handoff_request");
    for (const notice of messages.many(UNREAD_CALLED_OFF, team.id, workerId)) {
      messages.update(notice, { state: "withdrawn" });
    }
  });
}

export function wasCloseKilled({ runtime }: TeamScope, { closer }: Worker): boolean {
  return closer !== null && !mayLive(runtime, closer.process);
}

/** If a close was killed and its request is still unread, replaces the request with the notice that it is off. */
export function callOffKilledClose(scope: TeamScope, worker: Worker): void {
  const { ledger, team } = scope;
  const isDue = (closing: Worker | undefined): boolean =>
    !!closing && wasCloseKilled(scope, closing) && !!ledger.messages.one(UNREAD_REQUEST, team.id, worker.id);
  if (!isDue(worker)) return;
  ledger.transaction(() => {
    // Another close may have begun since `worker` was read.
    if (isDue(ledger.workers.find(worker.id))) postCalledOff(scope, worker.id);
  });
}

/** A worker has at most one unread message from a close: the latest. */
function replaceCloseMail(scope: TeamScope, recipient: string, mail: Pick<Draft, "kind" | "reason" | "text">): number {
  return scope.ledger.transaction(() => {
    withdrawCloseMail(scope, recipient);
    return post(scope, { ...mail, sender: INTERCOM, recipient }).message.id;
  });
}
