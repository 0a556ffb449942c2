// Saves what a request brings besides its action: who leads the team, its other workers, mail and receipts.

import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { HostName } from "../hosts/registry.ts";
import type { Party } from "../ledger/messages.ts";
import { NO_TERMINAL, workerSlot } from "../ledger/records.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { Team } from "../ledger/teams.ts";
import { newTag } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { saveIntent } from "../lifecycle/open.ts";
import { mayLive } from "../process/identity.ts";
import { applyReceipt, endAsks, messageAt, storeLetter } from "../remote/letters.ts";
import type { Exchange, HomeRequest, Peer } from "../remote/protocol.ts";
import { digestOfRoster } from "../remote/request.ts";
import type { Context } from "../team/context.ts";
import { dropPeer, leaveHome, ownWorkers } from "../team/home.ts";
import { nameKey, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";
import { blankWorker } from "../worker/plan.ts";

export function takeIn(context: Context, { name }: HomeRequest, exchange: Exchange): void {
  const { ledger } = context;
  const { roster, letters, receipts, asking } = exchange;
  if (isOlderCopy(context, exchange)) ledger.durably(() => startAfresh(context));
  const save = (): void => {
    const team = servedTeam(context, name, exchange);
    if (roster) saveRoster(context, team, roster);
    for (const letter of letters) if (isHere(context, letter.recipient)) storeLetter(context, letter);
    for (const { ref, state } of receipts) {
      const message = messageAt(context, ref);
      if (message && state !== "absent") applyReceipt(context, message, state);
    }
    if (asking) endAsks(context, ({ origin }) => !asking.includes(origin ?? ""));
  };
  // The reading puts the letters on disk, before home is told of them.
  const changesRuns = roster !== null || ledger.teams.find(context.team.id)?.home?.tag !== exchange.home.tag;
  if (changesRuns) ledger.durably(save);
  else ledger.transaction(save);
}

export function isHere({ ledger, team }: TeamScope, party: Party): boolean {
  const worker = ledger.workers.find(party);
  return worker?.teamId === team.id && !worker.remote;
}

/** The worker that an action names. */
export function guestOf(scope: TeamScope, { worker }: { readonly worker: string }): Worker {
  if (isHere(scope, worker)) return requireWorker(scope, worker);
  throw new IntercomError("not_found", `Its ledger has no worker ${worker}, which may have been purged there.`, {
    hint: "Start a new worker.",
  });
}

/** Whether home has seen more of this ledger than it holds, as after a restore from a backup. */
function isOlderCopy({ ledger, team: key }: TeamScope, { home, tag, cursor, mark }: Exchange): boolean {
  const team = ledger.teams.find(key.id);
  if (tag === null || tag !== team?.tag) return false;
  return cursor > ledger.messages.lastId() || (team.home?.tag === home.tag && mark > team.home.mark);
}

/** Such a copy is wrong about home's workers, and gives out ids that home has passed. So it counts as another ledger. */
function startAfresh({ ledger, team: key }: TeamScope): void {
  const team = ledger.teams.ensure(key);
  const since = ledger.messages.lastId();
  ledger.teams.update(team, { tag: newTag(), home: team.home ? { ...team.home, since, acknowledged: since } : null });
}

/** A clone serves one team at a time. It passes to another only while nothing of the last is open. */
function servedTeam(context: Context, machine: string, { home, tag, cursor, mark }: Exchange): Team {
  const { ledger, team: key } = context;
  if (ledger.teams.one("tag = ?", home.tag)) {
    throw new IntercomError("machine_unsupported", "Its Intercom has the same ledger as the team's home.", {
      hint: "Give that core another INTERCOM_STATE_DIR.",
    });
  }
  if (tag !== null && tag !== ledger.teams.find(key.id)?.tag) {
    const message = "Its ledger is not the one that had this team's workers, or is an older copy of it.";
    throw new IntercomError("machine_changed", message, {
      hint: hint`Put its latest state folder back. If that is gone for good, ${step("recover")} shows how to give those workers up.`,
      details: { isAnotherLedger: true },
    });
  }
  ledger.teams.tagOf(key);
  const team = ledger.teams.ensure(key);
  if (team.home?.tag === home.tag) {
    const acknowledged = Math.max(team.home.acknowledged, cursor);
    return acknowledged === team.home.acknowledged
      ? team
      : ledger.teams.update(team, { home: { ...team.home, acknowledged } });
  }

  const why = whyTaken(context, team);
  if (why) {
    throw new IntercomError("machine_unsupported", `The clone at ${key.root} belongs to another team: ${why}.`, {
      hint: `Close its workers there, or give another clone as machines.${machine}.root in your configuration.`,
    });
  }
  leaveHome(context, team);
  const since = ledger.messages.lastId();
  // Home goes by the highest serial and mark that it has seen, also after another team has had the clone.
  const served = { ...home, since, acknowledged: since, serial: context.runtime.now(), mark, roster: null };
  return ledger.teams.update(team, { home: served, seat: null, agent: null, session: null });
}

function whyTaken(context: Context, { home, agent }: Team): string | undefined {
  const { ledger, runtime, team } = context;
  const open = ownWorkers(context).map(({ name }) => name);
  if (open.length > 0)
    return `${home ? `it is led from ${home.name}, and ` : ""}its open workers are ${open.join(", ")}`;
  if (ledger.tasks.anyUnsettled(team.id)) return "it has open tasks";
  return agent && mayLive(runtime, agent) ? "an agent there coordinates it" : undefined;
}

/** Each gets a row and an open run, so that mail finds it as it finds any worker. */
function saveRoster(context: Context, team: Team, roster: readonly Peer[]): void {
  const { ledger } = context;
  for (const peer of ledger.workers.openOn(team.id, VIA_HOME)) {
    if (!roster.some(({ id }) => id === peer.id)) dropPeer(context, peer);
  }
  for (const peer of roster) savePeer(context, peer);
  if (team.home) ledger.teams.update(team, { home: { ...team.home, roster: digestOfRoster(roster) } });
  announce(context, ...roster.filter(({ hasEnded }) => hasEnded).map(({ id }) => id));
}

/** It is left out if its name or its id is in use here, as by a worker that home has given up. */
function savePeer(context: Context, { id, name, agent, hasEnded }: Peer): void {
  const { ledger, team } = context;
  const [known, slot] = [ledger.workers.find(id), workerSlot(nameKey(name))];
  let run = ledger.records.inSlot(team.id, slot);
  if ((known && (known.teamId !== team.id || !known.remote)) || (run && run.workerId !== id)) return;
  if (run === undefined) {
    const remote = { machine: VIA_HOME, name: "another machine", heard: null, trouble: null, serial: 0, seen: null };
    if (known) ledger.workers.update(known, { forgotten: false });
    else ledger.workers.insert({ ...blankWorker(context, name), id, agent: agent as HostName, remote });
    const pane = { slot, workerId: id, title: name, placement: "tab", cwd: team.root } as const;
    const intent = saveIntent(
      context,
      { ...pane, env: {}, argv: [], remote: { machine: VIA_HOME, call: null } },
      NO_TERMINAL,
    );
    run = ledger.records.update(intent, { stage: "submitted", inFlight: null });
  }
  if (hasEnded !== Boolean(run.programEnd)) {
    ledger.records.update(run, { programEnd: hasEnded ? { state: "exited", sinceMs: null, detail: null } : null });
  }
}
