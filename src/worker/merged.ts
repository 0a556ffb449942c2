import { compare, isAncestor, tipOf } from "../git/comparison.ts";
import { type Inspection, inspecting } from "../git/inspection.ts";
import type { Worktree } from "../git/types.ts";
import type { ProjectScope } from "../project/settings.ts";
import { targetBranchOf } from "./target.ts";

/**
 * Whether the worker's target has all the work of this commit, given by its id: as an ancestor, through a recorded
 * merge, or squashed by hand. So it is also true of a commit that the worker only started from. A failed git call throws.
 */
export function isMerged(
  scope: ProjectScope & { readonly signal?: AbortSignal | undefined },
  { worktree }: { readonly worktree: Pick<Worktree, "target" | "home"> | null },
  commit: string,
): Promise<boolean> {
  return inspecting(scope, scope.team.root, async (inspection) => {
    if (worktree?.home?.merged.includes(commit)) return true;
    if ((await recordedTargetOf(scope, inspection, commit)) !== undefined) return true;
    if (worktree && hasTargetAtHome(scope, worktree)) return false;
    const target = await targetBranchOf(scope, worktree ?? {});
    const tip = target === null ? undefined : await tipOf(inspection, target);
    return tip !== undefined && (await compare(inspection, tip, commit)).contained;
  });
}

/** Whether its target is a branch of the machine that leads this team. A merge into a branch here then proves nothing. */
export function hasTargetAtHome({ ledger, team }: ProjectScope, { home }: Pick<Worktree, "home">): boolean {
  return home !== undefined && ledger.teams.one("root = ? AND home IS NOT NULL", team.root) !== undefined;
}

/**
 * The branch that Intercom merged this commit into. The record stands if that branch has since been deleted, as after a
 * pull request, but not if the merge has been taken out of it.
 */
export async function recordedTargetOf(
  { ledger }: Pick<ProjectScope, "ledger">,
  inspection: Inspection,
  head: string,
): Promise<string | undefined> {
  for (const { target, commit } of ledger.merges.mergedOfHead(inspection.repository, head)) {
    const tip = await tipOf(inspection, target);
    if (tip === undefined || (await stillHolds(inspection, tip, commit))) return target;
  }
  return undefined;
}

/** Git deletes a commit some time after its branch was rewritten. */
async function stillHolds(inspection: Inspection, tip: string, commit: string): Promise<boolean> {
  const exists = (await inspection.commits.ask(["cat-file", "-e", commit])).yes;
  return exists && isAncestor(inspection, commit, tip);
}
