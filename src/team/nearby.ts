import { existsSync } from "node:fs";
import { forPerson, type Hint, hint, joinHints, step } from "../base/next-step.ts";
import { isInside, realPathIfExists } from "../base/paths.ts";
import { shellWord } from "../base/shell-word.ts";
import type { TeamScope } from "./scope.ts";

/** Another team with open workers, which someone in this team's folder may be looking for. */
export interface NearbyTeam {
  readonly root: string;
  /** `inside`: its root lies in this team's folder. `moved`: its root is gone, or is now a link to this folder. */
  readonly relation: "inside" | "moved";
}

export function nearbyTeams({ ledger, team }: TeamScope): NearbyTeam[] {
  return ledger.teams.withOpenWorkers(team.coreId).flatMap(({ id, root }): NearbyTeam[] => {
    if (id === team.id) return [];
    if (!existsSync(root) || realPathIfExists(root) === team.root) return [{ root, relation: "moved" }];
    return isInside(team.root, root) ? [{ root, relation: "inside" }] : [];
  });
}

export function describeNearby({ root, relation }: NearbyTeam): Hint {
  const which =
    relation === "inside" ? `The team at ${root}` : `The team that was at ${root}, a folder that has moved or gone,`;
  return hint`${which} has open workers${forPerson(`: reach it with \`--root ${shellWord(root)}\``)}.`;
}

/** What to do about a team that has no open worker. */
export function emptyTeamHint(scope: TeamScope): Hint {
  const start = hint`Start one with ${step("worker start")}${forPerson(", or name another team with --root")}.`;
  return joinHints([start, ...nearbyTeams(scope).map(describeNearby)], " ");
}
