import { commandLine, step } from "../base/next-step.ts";
import type { Merge } from "../ledger/merges.ts";
import { readUnlessMerging } from "../merge/lock.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";
import type { Examination, Pending, PendingWork, Recoverable, Recovered, Recovery } from "./recoverable.ts";

/** Merges that stopped while they were moving their target branch. */
export const merges: Recoverable = { accepts: (id) => /^g[0-9a-f]{10}$/.test(id), list, examine, recover };

function list(scope: TeamScope): PendingWork {
  return { fences: [], unfinished: stoppedMoves(scope).map((move) => viewPending(scope, move)) };
}

async function examine(context: Context): Promise<Examination> {
  const unfinished = stoppedMoves(context).map(async (move) => {
    const { evidenceOf } = await import("../merge/recover.ts");
    return { ...viewPending(context, move), evidence: await evidenceOf(context, move) };
  });
  return { fences: [], unfinished: await Promise.all(unfinished), otherCores: [] };
}

async function recover(context: Context, id: string, { abandon }: Recovery): Promise<Recovered> {
  const { recoverMove, requireMove } = await import("../merge/recover.ts");
  const move = requireMove(context, id);
  const ending = await recoverMove(context, move, abandon);
  return { id, subject: subjectOf(context, move), terminal: null, stage: null, ...ending };
}

/** Those of this root's teams on every core, as a move needs nothing from its core. */
function stoppedMoves(scope: TeamScope): Merge[] {
  const { ledger, team } = scope;
  return ledger.merges
    .moving()
    .filter(({ teamId }) => ledger.teams.find(teamId)?.root === team.root)
    .flatMap(({ id, repository }) => readUnlessMerging(scope, repository, () => ledger.merges.find(id)) ?? [])
    .filter(({ state }) => state === "moving");
}

function viewPending(scope: TeamScope, move: Merge): Pending {
  const files = move.checkout === null ? "" : ` Some of its files may be in ${move.checkout}.`;
  return {
    id: move.id,
    subject: subjectOf(scope, move),
    terminal: null,
    stage: null,
    why: `A command ended while moving ${move.target}.${files}`,
    command: commandLine(step("recover", { id: move.id })),
  };
}

function subjectOf({ ledger }: TeamScope, { workerId, target }: Merge): string {
  return `the merge of ${ledger.workers.nameOf(workerId) ?? workerId} into ${target}`;
}
