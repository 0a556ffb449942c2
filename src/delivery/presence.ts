// What an agent's adapter tells the ledger from inside a worker. Every call is synchronous, and needs no core.
import type { Agent } from "../config/agents.ts";
import { isCommitted } from "../handoff/epoch.ts";
import { USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { store } from "../mail/post.ts";
import { type ProcessIdentity, sameProcess } from "../process/identity.ts";
import { announce, type TeamScope, teamTopic } from "../team/scope.ts";
import { canonicalPath, transcriptSize } from "../worker/transcript.ts";

export interface AgentPresence {
  readonly agent: Agent;
  readonly process: ProcessIdentity;
  readonly conversation: string | null;
  readonly transcript: string | null;
}

/**
 * Binds an agent to a worker that it has been proven to run inside, and returns whether it is that worker's host.
 * The first to bind keeps the worker for the whole run, so an agent nested inside it never does.
 */
export function bindAgent(scope: TeamScope, workerId: string, presence: AgentPresence): boolean {
  const { ledger, runtime } = scope;
  const bound = ledger.durably(() => {
    const worker = ledger.workers.find(workerId);
    if (worker === undefined || !mayHost(presence, worker)) return false;
    const arriving = worker.process
      ? {}
      : { process: presence.process, activity: "idle" as const, activityMs: runtime.now() };
    const changes = { ...arriving, ...conversationChanges(worker, presence) };
    if (Object.keys(changes).length > 0) ledger.workers.update(worker, changes);
    return true;
  });
  announce(scope, workerId);
  return bound;
}

/** Whether the agent is of the worker's kind, and no other has bound to this run. */
export function mayHost({ agent, process }: AgentPresence, worker: Worker): boolean {
  return worker.agent === agent && (worker.process === null || sameProcess(worker.process, process));
}

/** Raises the epoch for a person's input. Under a commit it returns false instead, and saves the text as mail. */
export function admitInput(scope: TeamScope, workerId: string, text: string, key?: string): boolean {
  const draft = { sender: USER, recipient: workerId, kind: "message", text, key } as const;
  return admit(scope, workerId, {}, () => store(scope, draft));
}

/** Raises the epoch for a new run. Under a commit it returns false instead, and the run must not start. */
export function admitRun(scope: TeamScope, workerId: string): boolean {
  return admit(scope, workerId, { activity: "working", activityMs: scope.runtime.now() });
}

/** Raises the epoch for anything else that outdates a handoff, such as a shell command. Under a commit it returns false. */
export function admitChange(scope: TeamScope, workerId: string): boolean {
  return admit(scope, workerId, {});
}

/** The agent's run has ended. */
export function markSettled(scope: TeamScope, workerId: string): void {
  const { ledger, runtime } = scope;
  const worker = ledger.workers.find(workerId);
  if (worker === undefined) return;
  const seen = transcriptSize(worker.transcript) > 0 && { transcriptSeen: true };
  ledger.workers.update(worker, { activity: "idle", activityMs: runtime.now(), ...seen });
  announce(scope, workerId);
}

/** Shows the monitor what the agent is doing, such as the tool that it runs. It is not stored. */
export function showActivity({ link, team }: TeamScope, workerId: string, text: string): void {
  link.signal([teamTopic(team)], { type: "activity", worker: workerId, text });
}

/** The lease is checked in the transaction that would raise the epoch, so a commit and an input can't both win. */
function admit(scope: TeamScope, workerId: string, changes: Partial<Worker>, onHeld?: () => void): boolean {
  const { ledger } = scope;
  const admitted = ledger.transaction(() => {
    const worker = ledger.workers.find(workerId);
    const held = worker !== undefined && isCommitted(scope, worker);
    if (held) onHeld?.();
    else if (worker) ledger.workers.update(worker, { ...changes, epoch: worker.epoch + 1 });
    return !held;
  });
  announce(scope, workerId);
  return admitted;
}

function conversationChanges(worker: Worker, { conversation, transcript: path }: AgentPresence): Partial<Worker> {
  const transcript = path && canonicalPath(path);
  if (conversation === null) return {};
  if (conversation === worker.conversation) return transcript && transcript !== worker.transcript ? { transcript } : {};
  const left =
    worker.conversation === null ? [] : [{ conversation: worker.conversation, transcript: worker.transcript }];
  const earlier = [...worker.earlier, ...left].filter((entry) => entry.conversation !== conversation);
  return { conversation, transcript, transcriptSeen: false, earlier, epoch: worker.epoch + 1 };
}
