// What an adapter tells the ledger of its worker's input and runs. Every call is synchronous, and needs no core.
// Each `admit` raises the epoch, which outdates any handoff. Once a close is committed it returns false instead.
import { digest } from "../base/ids.ts";
import { raiseEpochUnlessCommitted } from "../handoff/epoch.ts";
import type { TurnEnd } from "../hosts/conversation.ts";
import { isClaimLive } from "../ledger/claims.ts";
import { USER } from "../ledger/messages.ts";
import { store } from "../mail/post.ts";
import { announce, type TeamScope, teamTopic } from "../team/scope.ts";
import { conversationOf } from "../worker/conversation.ts";
import { breakSilence } from "./silence.ts";

/** A person's input. If it is refused, its text is saved as the worker's mail, once for each `key`. */
export function admitInput(scope: TeamScope, workerId: string, text: string, key?: string): boolean {
  return admit(scope, workerId, (admitted) => {
    if (!admitted) store(scope, { sender: USER, recipient: workerId, kind: "message", text, key });
    else scope.ledger.workers.notePrompt(workerId, scope.runtime.now());
  });
}

/** The same for a prompt that several hooks or servers may hear, each under the same `turn`. */
export function admitPrompt(scope: TeamScope, workerId: string, typed: string, turn: string): boolean {
  return admitInput(scope, workerId, typed, `held ${turn} ${digest(typed)}`);
}

/** A new run. If it is refused, it must not start. */
export function admitRun(scope: TeamScope, workerId: string): boolean {
  const { ledger, runtime } = scope;
  return admit(scope, workerId, (admitted) => {
    const worker = admitted && ledger.workers.find(workerId);
    if (worker) ledger.workers.update(worker, { activity: "working", activityMs: runtime.now() });
  });
}

/** Anything else that outdates a handoff, such as a person's shell command. */
export function admitChange(scope: TeamScope, workerId: string): boolean {
  return admit(scope, workerId, () => undefined);
}

/** For work that goes on inside a run, and so needs a write only if the worker has just saved a handoff. */
export function outdateHandoff(scope: TeamScope, workerId: string): void {
  const worker = scope.ledger.workers.find(workerId);
  if (worker && scope.ledger.handoffs.freshOf(worker)) admitChange(scope, workerId);
}

/** The agent is at rest. If it owes a report or an answer, whoever waits for that is told, with its last words. */
export function markRunEnded(
  scope: TeamScope,
  workerId: string,
  lastWords: string,
  outcome: TurnEnd["outcome"] = "completed",
): void {
  const { ledger, runtime } = scope;
  const worker = ledger.workers.find(workerId);
  if (worker === undefined) return;
  const conversation = conversationOf(worker);
  const seen = conversation && conversation.reader.mark(conversation) > 0 && { transcriptSeen: true };
  // In one transaction, so that no reader finds the worker idle before its notice is there.
  ledger.transaction(() => {
    ledger.workers.update(worker, { activity: "idle", activityMs: runtime.now(), ...seen });
    breakSilence(scope, workerId, { outcome, lastWords });
  });
  announce(scope, workerId);
}

/** For an agent whose conversation doesn't show how much its model's context can hold. */
export function noteContextWindow({ ledger }: TeamScope, workerId: string, contextWindow: number | undefined): void {
  const worker = contextWindow ? ledger.workers.find(workerId) : undefined;
  if (worker && worker.contextWindow !== contextWindow) ledger.workers.update(worker, { contextWindow });
}

/** Shows the monitor what the agent is doing, such as the tool that it runs. It is not stored. */
export function showActivity({ link, team }: TeamScope, workerId: string, text: string): void {
  link.signal([teamTopic(team)], { type: "activity", worker: workerId, text });
}

export function isBeingClosed({ runtime, ledger }: TeamScope, workerId: string): boolean {
  return isClaimLive(runtime, ledger.workers.find(workerId)?.closer ?? null);
}

/** `record` runs in the transaction that decides. */
function admit(scope: TeamScope, workerId: string, record: (admitted: boolean) => void): boolean {
  return scope.ledger.transaction(() => {
    const admitted = raiseEpochUnlessCommitted(scope, workerId);
    record(admitted);
    announce(scope, workerId);
    return admitted;
  });
}
