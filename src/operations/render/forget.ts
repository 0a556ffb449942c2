import { person, type Reader, step } from "../../base/next-step.ts";
import { shellWord } from "../../base/shell-word.ts";
import { listOf } from "../../git/account.ts";
import type { Forgotten } from "../../worker/forget.ts";
import type { Leftover } from "../../worker/leftovers.ts";
import { joined, lines, located, on } from "./text.ts";

const LEFTOVERS_SHOWN = 5;

export function renderForgotten({ id, name, machine, worktree }: Forgotten, reader: Reader = person()): string {
  const forgot = `Forgot ${name}. Its conversation and handoffs are kept, under the id ${id}.`;
  if (worktree === null) return forgot;
  const { path, branch, detached } = worktree;
  const again = `To try again: ${reader.step(step("worker forget", { name: id }))}.`;
  if (!worktree.removed) {
    const { holds, reason, remains } = worktree;
    const state = remains
      ? `Its worktree ${path} is only partly removed, and what is left is in ${located(machine, remains)}. ${reason} Delete that folder if Intercom can't.`
      : `Left its worktree ${path} alone. ${reason}`;
    if (remains || !holds) return lines(forgot, state, again);
    const folder = path.slice(located(machine, "").length);
    const see = reader.step(step("worker diff", { name: id }));
    const merge = reader.step(step("merge", { names: [id], ...(holds === "files" && { commitAll: true }) }));
    return lines(
      forgot,
      state,
      `To see its work: ${see}.${detached ? "" : ` To merge it: ${merge}.`}`,
      `To delete the folder with all that is in it${machine ? `, in the clone on ${machine}` : ""}: \`git worktree remove --force ${shellWord(folder)}\`.`,
      again,
    );
  }
  const { alreadyGone, branchDeleted, branchKept, discarded } = worktree;
  const deleted = branchDeleted
    ? `Removed its merged branch ${branch}${on(machine)}.`
    : !detached && "No branch was deleted.";
  return lines(
    forgot,
    alreadyGone
      ? joined(" ", `Its worktree ${path} was already gone.`, deleted)
      : `Removed its worktree ${path}${branchDeleted ? `, and its merged branch ${branch}` : ""}.`,
    discarded && discardedLine(discarded),
    branchKept && lines(`Kept its branch ${branch}${on(machine)}. ${branchKept}`, again),
  );
}

export function discardedLine(files: readonly string[]): string {
  return `Its copied files go with it. These differ from yours, though the worker never changed them${listOf(files, files.length)}.`;
}

export function renderLeftovers(leftovers: readonly Leftover[], reader: Reader): string | false {
  const hidden = leftovers.length - LEFTOVERS_SHOWN;
  return (
    leftovers.length > 0 &&
    lines(
      `Left by forgotten workers. ${reader.step(step("clean", { dryRun: true }))} says why:`,
      ...leftovers.slice(-LEFTOVERS_SHOWN).map(({ id, name, machine, worktree, branch }) => {
        return `  ${name} (${id})${machine ? `, on ${machine}` : ""}: ${joined(", ", worktree && `worktree ${worktree}`, branch && `branch ${branch}`)}`;
      }),
      hidden > 0 && `  and ${hidden} more`,
    )
  );
}
