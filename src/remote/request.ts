// The part of every request that keeps two ledgers in step.

import { hostname } from "node:os";
import { digest } from "../base/ids.ts";
import type { Crossing } from "../ledger/crossings.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Message, Party } from "../ledger/messages.ts";
import { COORDINATOR, USER } from "../ledger/messages.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import { worktreeOf } from "../worker/remote-state.ts";
import { askedNow, receiptsOf, refOfMessage, toLetter } from "./letters.ts";
import type { Acquaintance, Exchange, Peer } from "./protocol.ts";

type Mail = Omit<Exchange, "action" | "input" | "call">;

/** So many unread messages are asked about one by one. */
const NAMED_UNREAD = 100;

interface Wishes {
  readonly about?: Worker | undefined;
  readonly accountsMs?: number | undefined;
  readonly push?: readonly Message[] | undefined;
}

export function mailFor(context: Context, machine: Machine, { about, accountsMs, push }: Wishes): Mail {
  const { ledger, team } = context;
  const workers = workersToRead(context, machine, about, accountsMs !== undefined);
  const isRead = (party: Party): boolean => workers.some(({ id }) => id === party);
  const roster = rosterFor(context, machine);
  return {
    ...acquaintance(ledger.teams.tagOf(team), machine),
    party: context.party === COORDINATOR ? COORDINATOR : USER,
    roster: digestOfRoster(roster) === machine.roster ? null : roster,
    letters: push?.map((message) => toLetter(context, message)) ?? [],
    receipts: receiptsOf(context, ledger.crossings.readHere(machine.id)),
    ...wantedReceipts(context, machine, workers),
    asking: push
      ? askedNow(context)
          .filter(({ recipient }) => isRead(recipient))
          .map((question) => refOfMessage(context, question))
      : null,
    workers: workers.map(({ id, remote }) => ({
      id,
      handoff: ledger.handoffs.latestOf(id)?.id ?? null,
      reportMs: remote?.seen?.reportMs ?? null,
    })),
    accountsMs: accountsMs ?? null,
  };
}

function wantedReceipts(
  scope: TeamScope,
  { id }: Machine,
  workers: readonly Worker[],
): Pick<Mail, "ask" | "unread" | "unreadFrom"> {
  const { crossings } = scope.ledger;
  const ids = workers.map((worker) => worker.id);
  const refs = (messages: Crossing[]): string[] => receiptsOf(scope, messages).map(({ ref }) => ref);
  const oldest = crossings.oldestStored(id, ids, NAMED_UNREAD);
  const lastNamed = oldest[NAMED_UNREAD - 1];
  return {
    ask: refs(crossings.inDoubt(id, ids)),
    unread: refs(oldest),
    unreadFrom: lastNamed ? refs(crossings.nextStored(id, ids, lastNamed.id)) : [],
  };
}

export function acquaintance(homeTag: string, machine: Machine | undefined): Acquaintance {
  const { tag = null, cursor = 0, mark = 0 } = machine ?? {};
  return { home: { tag: homeTag, name: hostname() }, tag, cursor, mark };
}

/** The team's open workers on all other machines, this one included. */
export function rosterFor({ ledger, team }: TeamScope, { id }: Machine): Peer[] {
  const sql = `SELECT workers.id, name, agent, programEnd IS NOT NULL AS hasEnded FROM records JOIN workers ON workers.id = workerId
    WHERE records.teamId = ? AND stage <> 'closed' AND records.remote ->> 'machine' IS NOT ? ORDER BY records.rowid`;
  return ledger.database.all<Peer>(sql, team.id, id).map((peer) => ({ ...peer, hasEnded: Boolean(peer.hasEnded) }));
}

export function digestOfRoster(roster: readonly Peer[]): string {
  return digest(roster.map(({ id, hasEnded }) => `${id} ${hasEnded}`).join());
}

/** The worker that the call is about comes first, so that its handoff is the first to fit into the reply. */
function workersToRead(
  { ledger, team }: TeamScope,
  { id }: Machine,
  about: Worker | undefined,
  withWorktrees: boolean,
): Worker[] {
  const current = about && ledger.workers.find(about.id);
  const owners = withWorktrees && !about ? ledger.workers.onMachine(team.id, id).filter(worktreeOf) : [];
  const all = [...(current ? [current] : []), ...ledger.workers.openOn(team.id, id), ...owners];
  return [...new Map(all.map((worker) => [worker.id, worker])).values()];
}
