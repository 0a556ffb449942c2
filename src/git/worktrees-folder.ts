// The folder beside a team's root that holds its worktrees.
import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { IntercomError, messageOf } from "../base/errors.ts";
import { realPathIfExists } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { git } from "./git.ts";
import { enclosingCheckout } from "./project-checkout.ts";

export function worktreesFolder(root: string): string {
  return realPathIfExists(`${root}.worktrees`);
}

export function makeWorktreesFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    // Beside a subfolder or a submodule, the worktrees lie inside a checkout and must not be committed.
    const ignore = join(folder, ".gitignore");
    if (enclosingCheckout(folder) && !lstatSync(ignore, { throwIfNoEntry: false })) writeFileSync(ignore, "*\n");
  } catch (cause) {
    throw new IntercomError("wrong_state", `Worktrees go in ${folder}, which can't be made: ${messageOf(cause)}.`, {
      hint: "Put a folder that you can write to at that path, or a link to one.",
      cause,
    });
  }
}

/**
 * Refuses a worktrees folder that is a symbolic link tracked by git. A cloned repository could use such a link to have
 * its files checked out anywhere, such as among an agent's extensions.
 */
export async function assertNoCommittedLink(runtime: Runtime, root: string): Promise<void> {
  const folder = `${root}.worktrees`;
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const listing = git(runtime, dirname(folder), ["ls-files", "--", `:(literal,icase)${basename(folder)}`]);
  // Git fails if the link is not inside a repository. In that case the user made the link, and it is allowed.
  if ((await listing.catch(() => "")) === "") return;
  throw new IntercomError("not_allowed", `${folder} is a link that the repository brings, so no worktree goes there.`, {
    hint: "Remove the link with `git rm`, or start the worker without a worktree.",
  });
}
