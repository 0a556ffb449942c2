import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { COORDINATOR, type Party, USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import { findWorker, isWorkerId, liveNames, nameKey, nameOfParty, openRecordOf, requireWorker } from "../team/names.ts";
import { emptyTeamHint } from "../team/nearby.ts";
import type { TeamScope } from "../team/scope.ts";

/**
 * Each entry is an address, `all`, or addresses joined by commas. An entry is first tried as a worker's name, so a
 * worker named `all` or `a,b` can be reached. One wrong address refuses the whole list.
 */
export function resolveRecipients(scope: TeamScope, sender: Party, entries: readonly string[]): Party[] {
  const parties = new Set<Party>();
  for (const entry of entries) for (const party of resolveEntry(scope, sender, entry)) parties.add(party);
  for (const party of parties) assertInReach(scope, sender, party);
  return [...parties];
}

export function assertInReach(scope: TeamScope, sender: Party, recipient: Party): void {
  if (isInReach(scope, sender, recipient)) return;
  const { ledger, team } = scope;
  const home = ledger.teams.find(team.id)?.home?.name;
  const message = `The team at ${team.root} is led from ${home}, so a person here can't write to ${nameOfParty(ledger, recipient)}.`;
  throw new IntercomError("not_allowed", message, {
    hint: `Write from ${home}, or to a worker that runs on this machine.`,
  });
}

/** A team's home takes another machine's word only for its workers, so a person's mail can't leave that machine. */
function isInReach({ ledger, team }: TeamScope, sender: Party, recipient: Party): boolean {
  if (sender !== USER || !team.counter) return true;
  return recipient !== COORDINATOR && !ledger.workers.find(recipient)?.remote;
}

function resolveEntry(scope: TeamScope, sender: Party, entry: string): Party[] {
  const plain = plainRecipient(scope, entry);
  if (plain) return [plain];
  const named = findWorker(scope, entry);
  if (named) return [openWorker(scope, named)];
  if (nameKey(entry) === "all") return everyoneBut(scope, sender);
  return entry.split(",").map((address) => resolveRecipient(scope, address));
}

export function resolveRecipient(scope: TeamScope, address: string): Party {
  return plainRecipient(scope, address) ?? openWorker(scope, requireWorker(scope, address.trim()));
}

/** The usual cases, each found with one small query: an address of Intercom's own, or an open worker's name. */
function plainRecipient(scope: TeamScope, address: string): Party | undefined {
  const key = nameKey(address);
  if (key === COORDINATOR || key === USER) {
    requireTeam(scope);
    return key;
  }
  return isWorkerId(key) || key.includes("\0") ? undefined : scope.ledger.workers.idOfOpen(scope.team.id, key);
}

export function openWorker(scope: TeamScope, worker: Worker): Party {
  if (openRecordOf(scope, worker.id)) return worker.id;
  const open = liveNames(scope);
  throw new IntercomError("recipient_gone", `${worker.name} is closed, so nothing was sent.`, {
    hint: hint`${open.hint} ${step("worker resume", { names: [worker.id] })} brings it back.`,
    details: open.details,
  });
}

/** Mail for a team that nobody has started would wait in the wrong place for ever. */
export function requireTeam(scope: TeamScope): void {
  const { ledger, team } = scope;
  if (ledger.teams.exists(team.id)) return;
  throw new IntercomError("not_found", `There is no team at ${team.root}.`, {
    hint: emptyTeamHint(scope),
  });
}

function everyoneBut(scope: TeamScope, sender: Party): Party[] {
  const others = scope.ledger.workers
    .open(scope.team.id)
    .filter(({ id }) => id !== sender && isInReach(scope, sender, id));
  if (others.length > 0) return others.map(({ id }) => id);
  throw new IntercomError("not_found", `The team at ${scope.team.root} has no open worker to send to.`, {
    hint: "The coordinator's address is `coordinator`.",
  });
}
