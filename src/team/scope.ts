import type { Runtime } from "../base/runtime.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Party } from "../ledger/messages.ts";
import type { TeamKey } from "../ledger/teams.ts";
import type { Link } from "../link/link.ts";

/** All that is needed to work on a team's rows, without core. */
export interface TeamScope {
  readonly runtime: Runtime;
  readonly ledger: Ledger;
  readonly link: Link;
  readonly team: TeamKey;
}

/** Hears of every change to the team. */
export function teamTopic(team: TeamKey): string {
  return team.id;
}

/** Hears of a party's mail and, for a worker, of its handoff and activity. */
export function partyTopic(team: TeamKey, party: Party): string {
  return `${team.id}/${party}`;
}

/**
 * Tells whoever waits that the ledger has changed. Inside a transaction they hear of it after the commit. One that
 * starts to listen meanwhile has to wait for that commit, and so sees the change at its first look.
 */
export function announce({ ledger, link, team }: TeamScope, ...parties: Party[]): void {
  const topics = [...parties.map((party) => partyTopic(team, party)), teamTopic(team)];
  ledger.database.afterCommit(link.address(topics, { type: "wake" }));
}
