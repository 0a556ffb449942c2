import type { Runtime } from "../base/runtime.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Party } from "../ledger/messages.ts";
import type { TeamKey } from "../ledger/teams.ts";
import type { Link } from "../link/link.ts";
import { bumpCounter } from "./counter.ts";

/** All that is needed to work on a team's rows, without core. */
export interface TeamScope {
  readonly runtime: Runtime;
  readonly ledger: Ledger;
  readonly link: Link;
  readonly team: TeamKey;
}

/** The topic on which every change to the team is announced. */
export function teamTopic(team: TeamKey): string {
  return team.id;
}

/** The topic for a party's mail and, if it is a worker, for its handoff and activity. */
export function partyTopic(team: TeamKey, party: Party): string {
  return `${team.id}/${party}`;
}

/** Only the adapter that steers a worker listens here. */
export function interruptTopic(team: TeamKey, workerId: string): string {
  return `${partyTopic(team, workerId)}/interrupt`;
}

/**
 * Tells waiting processes that the ledger has changed. Inside a transaction, they are told after the commit. A process
 * that starts to listen before then has to wait for the commit, so its first read already shows the change.
 */
export function announce({ runtime, ledger, link, team }: TeamScope, ...parties: Party[]): void {
  const topics = [...parties.map((party) => partyTopic(team, party)), teamTopic(team)];
  ledger.database.afterCommit(link.address(topics, { type: "wake" }));
  const { coreId, counter } = team;
  if (counter) ledger.database.afterCommit(() => void bumpCounter(runtime, coreId, counter));
}
