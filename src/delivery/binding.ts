// Which agent runs which worker and holds which conversation, as the agents' adapters tell the ledger.

import { canonicalPath } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { raiseEpoch } from "../handoff/epoch.ts";
import type { Daemon } from "../hosts/control.ts";
import type { Agent } from "../hosts/registry.ts";
import { keyOfTeam } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { identifySelf, mayLive, type ProcessIdentity, sameProcess } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { findOwnRun } from "../team/own-run.ts";
import { announce } from "../team/scope.ts";
import type { AgentInbox } from "./inbox.ts";
import { breakSilence } from "./silence.ts";

/** A running agent, and the conversation that it has open if that is known yet. */
export interface RunningAgent {
  readonly agent: Agent;
  readonly process: ProcessIdentity;
  readonly conversation: string | null;
  readonly transcript: string | null;
}

/**
 * Binds an agent to the worker that it runs inside, and gives that worker's inbox. Undefined means that it runs in no
 * worker. The first agent to bind keeps the worker while it lives, so one that it starts itself is `nested`.
 */
export async function bindWorker(client: Client, running: RunningAgent): Promise<AgentInbox | "nested" | undefined> {
  const { runtime, ledger, link } = client;
  const run = await findOwnRun(runtime, ledger);
  const team = run && ledger.teams.find(run.teamId);
  if (!run || !team) return undefined;
  const inbox = { runtime, ledger, link, team: keyOfTeam(team), party: run.workerId, process: running.process };
  const worker = ledger.workers.find(run.workerId);
  if (worker === undefined || !mayBind(runtime, running, worker)) return "nested";
  // A write signals the worker's listeners, and they call this. So nothing is written unless something is new.
  return isBound(running, worker) || bind(inbox, running) ? inbox : "nested";
}

/** Records the daemon of an agent that is a worker, so that its close can end it. */
export async function noteDaemon(client: Client, running: RunningAgent, daemon: Daemon): Promise<void> {
  const { ledger } = client;
  const inbox = await bindWorker(client, running);
  const worker = typeof inbox === "object" && ledger.workers.find(inbox.party);
  if (worker) ledger.durably(() => ledger.workers.update(worker, { daemon }));
}

/** Records this process as the one that steers a worker, so that its end shows as the loss of the worker's adapter. */
export function noteSteering({ runtime, ledger, party }: AgentInbox): void {
  const [worker, self] = [ledger.workers.find(party), identifySelf(runtime)];
  if (worker && !(worker.steeredBy && sameProcess(worker.steeredBy, self)))
    ledger.workers.update(worker, { steeredBy: self });
}

/** Notes which conversation an agent has open, so that a resume or a purge knows it is in use. */
export function holdConversation(client: Client, process: ProcessIdentity, id: string, path: string | null): void {
  const { runtime, ledger } = client;
  const transcript = path && canonicalPath(path);
  const held = ledger.conversations.heldBy(process);
  if (held?.id !== id || held.transcript !== transcript) ledger.conversations.hold(runtime, id, process, transcript);
}

/** Whether the agent is of the worker's kind, and no other that has bound to this run still lives. */
function mayBind(runtime: Runtime, running: RunningAgent, worker: Worker): boolean {
  if (worker.agent !== running.agent) return false;
  return worker.process === null || isItsAgent(running, worker) || !mayLive(runtime, worker.process);
}

function isItsAgent({ process }: RunningAgent, worker: Worker): boolean {
  return worker.process !== null && sameProcess(worker.process, process);
}

function isBound(running: RunningAgent, worker: Worker): boolean {
  return isItsAgent(running, worker) && conversationChanges(worker, running) === undefined;
}

/** False if another agent has bound since the first look. */
function bind(inbox: AgentInbox, running: RunningAgent): boolean {
  const { ledger, runtime, party } = inbox;
  const bound = ledger.durably(() => {
    const worker = ledger.workers.find(party);
    if (worker === undefined || !mayBind(runtime, running, worker)) return false;
    if (!isItsAgent(running, worker)) {
      ledger.workers.update(worker, { process: running.process, activity: "idle", activityMs: runtime.now() });
      // A wrapper has run the agent again, and the earlier one may have ended in the middle of a turn.
      if (worker.process !== null) breakSilence(inbox, party, { outcome: "interrupted", lastWords: "" });
    }
    const changes = conversationChanges(worker, running);
    if (changes) ledger.workers.update(worker, changes);
    if (changes?.conversation) raiseEpoch(inbox, party);
    return true;
  });
  announce(inbox, party);
  return bound;
}

/** A new conversation, as after `/clear`, moves the old one to `earlier`, where a purge still finds it. */
function conversationChanges(
  worker: Worker,
  { conversation, transcript: path }: RunningAgent,
): Partial<Pick<Worker, "conversation" | "transcript" | "transcriptSeen" | "earlier">> | undefined {
  if (conversation === null) return undefined;
  const transcript = path && canonicalPath(path);
  if (conversation === worker.conversation) {
    return transcript && transcript !== worker.transcript ? { transcript } : undefined;
  }
  const left =
    worker.conversation === null ? [] : [{ conversation: worker.conversation, transcript: worker.transcript }];
  const earlier = [...worker.earlier, ...left].filter((entry) => entry.conversation !== conversation);
  return { conversation, transcript, transcriptSeen: false, earlier };
}
