// A team can be led from another machine, its home. It then has no coordinator here.

import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { type Message, USER } from "../ledger/messages.ts";
import { VIA_HOME } from "../ledger/remote.ts";
import type { Home, Team } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "./scope.ts";

/** Why the team can't pass to another leader now. Undefined if nothing would be cut off. */
export function homesClaimOn({ ledger, team }: TeamScope, { acknowledged }: Home): string | undefined {
  const open = ownWorkers({ ledger, team }).map(({ name }) => name);
  if (open.length > 0) return `its open workers are ${open.join(", ")}`;
  const unpulled = "id > ? AND +teamId = ? AND origin IS NULL AND state = 'queued' AND +recipient = 'coordinator'";
  return ledger.messages.one(unpulled, acknowledged, team.id) && "it has mail that has not been pulled";
}

/**
 * Whether a message is for the person at this machine. Both machines can have a `user`, and each message has one
 * reader: that at home, unless the person here wrote it, or wrote what it answers.
 */
export function isForPersonHere({ ledger }: TeamScope, { sender, recipient, replyTo }: Message): boolean {
  if (recipient !== USER) return false;
  return sender === USER || (replyTo !== null && !ledger.messages.find(replyTo)?.origin);
}

/** The open workers that are this team's to start and close, wherever they run. */
export function ownWorkers({ ledger, team }: Pick<TeamScope, "ledger" | "team">): Worker[] {
  return ledger.workers.open(team.id).filter(({ remote }) => remote?.machine !== VIA_HOME);
}

/** Ends home's lead, and drops what this machine knew of home's other workers. Call it in a durable transaction. */
export function leaveHome(scope: TeamScope, team: Team): void {
  const { ledger } = scope;
  if (!team.home) return;
  for (const peer of ledger.workers.openOn(team.id, VIA_HOME)) dropPeer(scope, peer);
  // Home has these, and a coordinator here must not get them too.
  const pulled = "teamId = ? AND recipient IN ('coordinator', 'user') AND state = 'queued' AND id > ? AND id <= ?";
  for (const message of ledger.messages.many(pulled, team.id, team.home.since, team.home.acknowledged)) {
    if (!isForPersonHere(scope, message)) ledger.messages.update(message, { state: "withdrawn" });
  }
  ledger.teams.update(team, { home: null });
}

/** Its row stays, as its mail still names it. */
export function dropPeer({ ledger, runtime }: TeamScope, peer: Worker): void {
  const run = ledger.records.latestOf(peer.id);
  if (run) ledger.records.update(run, { stage: "closed", ending: "closed", closedMs: runtime.now() });
  ledger.workers.update(peer, { forgotten: true, forgottenMs: runtime.now() });
}

/** A worker that was started here would report to home, which knows nothing of it. */
export function assertNotLedFromHome(scope: TeamScope): void {
  const home = scope.ledger.teams.find(scope.team.id)?.home;
  const why = home && homesClaimOn(scope, home);
  if (!why) return;
  throw new IntercomError("not_allowed", `The team at ${scope.team.root} is led from ${home.name}, and ${why}.`, {
    hint: hint`Give the command on ${home.name}, or work in another clone. If ${home.name} is gone for good, ${step("takeover")} lets this terminal lead the team.`,
  });
}
