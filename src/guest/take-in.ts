// Saves what a request brings besides its action: the team's other workers, mail and receipts.

import { IntercomError } from "../base/errors.ts";
import type { HostName } from "../hosts/registry.ts";
import type { Party } from "../ledger/messages.ts";
import { NO_TERMINAL, workerSlot } from "../ledger/records.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { Team } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { saveIntent } from "../lifecycle/open.ts";
import { applyReceipt, endAsks, messageAt, storeLetter } from "../remote/letters.ts";
import type { Exchange, HomeRequest, Peer } from "../remote/protocol.ts";
import { digestOfRoster } from "../remote/request.ts";
import type { Context } from "../team/context.ts";
import { dropPeer } from "../team/home.ts";
import { nameKey, requireWorker } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";
import { announce } from "../team/scope.ts";
import { blankWorker } from "../worker/plan.ts";
import { retagIfOlderCopy, servedTeam } from "./served-team.ts";

export function takeIn(context: Context, { name }: HomeRequest, exchange: Exchange): void {
  const { ledger } = context;
  const { roster, letters, receipts, asking } = exchange;
  retagIfOlderCopy(context, exchange);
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
    else ledger.workers.insert({ ...blankWorker(context, name), id, agent: agent as HostName, cwd: "", remote });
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
