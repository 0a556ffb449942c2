// One process at a time drives a team's board.
import type { TeamKey } from "../ledger/teams.ts";
import type { TeamScope } from "../team/scope.ts";

export function isDriven({ ledger, team }: TeamScope): boolean {
  const lock = ledger.locks.tryShare(boardLock(team));
  lock?.release();
  return lock === undefined;
}

export function boardLock({ id }: TeamKey): string {
  return `board ${id}`;
}
