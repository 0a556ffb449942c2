// Which team's home this clone serves, and whether its ledger is the one that home has known.

import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import type { Team } from "../ledger/teams.ts";
import { newTag } from "../ledger/teams.ts";
import { mayLive } from "../process/identity.ts";
import type { Acquaintance } from "../remote/protocol.ts";
import { leaveHome, ownWorkers } from "../team/home.ts";
import type { TeamScope } from "../team/scope.ts";

/** Throws what stands in the way of serving that home, and changes nothing. */
export function assertCanServe(scope: TeamScope, machine: string, known: Acquaintance): void {
  const { ledger, team: key } = scope;
  const { home, tag } = known;
  if (ledger.teams.one("tag = ?", home.tag)) {
    throw new IntercomError("machine_unsupported", "Its Intercom has the same ledger as the team's home.", {
      hint: "Give that core another INTERCOM_STATE_DIR.",
    });
  }
  const team = ledger.teams.find(key.id);
  if ((tag !== null && tag !== team?.tag) || isOlderCopy(scope, known)) throw anotherLedger();
  const why = team && team.home?.tag !== home.tag && whyTaken(scope, team);
  if (!why) return;
  throw new IntercomError("machine_unsupported", `The clone at ${key.root} belongs to another team: ${why}.`, {
    hint: `Close its workers there, or give another clone as machines.${machine}.root in your configuration.`,
  });
}

export function anotherLedger(): IntercomError {
  const message = "Its ledger is not the one that had this team's workers, or is an older copy of it.";
  return new IntercomError("machine_changed", message, {
    hint: hint`Put its latest state folder back. If that is gone for good, ${step("recover")} shows how to give those workers up.`,
    details: { isAnotherLedger: true },
  });
}

/** A clone serves one team at a time. It passes to another only while nothing of the last is open. */
export function servedTeam(scope: TeamScope, machine: string, known: Acquaintance): Team {
  const { ledger, runtime, team: key } = scope;
  const { home, cursor, mark } = known;
  assertCanServe(scope, machine, known);
  ledger.teams.tagOf(key);
  const team = ledger.teams.ensure(key);
  if (team.home?.tag === home.tag) {
    const isOnward = cursor > team.home.acknowledged;
    return isOnward ? ledger.teams.update(team, { home: { ...team.home, acknowledged: cursor } }) : team;
  }
  leaveHome(scope, team);
  const since = ledger.messages.lastId();
  // Home goes by the highest serial and mark that it has seen, also after another team has had the clone.
  const served = { ...home, since, acknowledged: since, serial: runtime.now(), mark, roster: null };
  return ledger.teams.update(team, { home: served, seat: null, agent: null, session: null });
}

/** An older copy is wrong about home's workers, and gives out ids that home has passed. So it becomes another ledger. */
export function retagIfOlderCopy(scope: TeamScope, known: Acquaintance): void {
  const { ledger, team: key } = scope;
  if (!isOlderCopy(scope, known)) return;
  ledger.durably(() => {
    if (!isOlderCopy(scope, known)) return;
    const team = ledger.teams.ensure(key);
    const since = ledger.messages.lastId();
    ledger.teams.update(team, { tag: newTag(), home: team.home ? { ...team.home, since, acknowledged: since } : null });
  });
}

/** Whether home has seen more of this ledger than it holds, as after a restore from a backup. */
function isOlderCopy({ ledger, team: key }: TeamScope, { home, tag, cursor, mark }: Acquaintance): boolean {
  const team = ledger.teams.find(key.id);
  if (tag === null || tag !== team?.tag) return false;
  return cursor > ledger.messages.lastId() || (team.home?.tag === home.tag && mark > team.home.mark);
}

function whyTaken(scope: TeamScope, { home, agent }: Team): string | undefined {
  const { ledger, runtime, team } = scope;
  const open = ownWorkers(scope).map(({ name }) => name);
  if (open.length > 0)
    return `${home ? `it is led from ${home.name}, and ` : ""}its open workers are ${open.join(", ")}`;
  if (ledger.tasks.anyUnsettled(team.id)) return "it has open tasks";
  return agent && mayLive(runtime, agent) ? "an agent there coordinates it" : undefined;
}
