// Git's account of a worker's work, and its words. Every command loads this file, so it runs no git itself.
import { plural, printableLine, shorten } from "../base/text.ts";
import type { GitState } from "./types.ts";

/** What git shows of a worktree against its target, or why it couldn't be read. */
export type GitAccount = KnownAccount | { readonly known: false; readonly why: string };

export interface KnownAccount {
  readonly known: true;
  /** The branch that the worktree is on now. Null for a detached HEAD. */
  readonly branch: string | null;
  readonly head: string;
  /** The branch that it is compared with. Null if there is no such branch: it is then compared with its base. */
  readonly target: string | null;
  /** Whether `head` holds a commit beyond those that the worker started from or caught up with. */
  readonly committed: boolean;
  /** Commits that the target lacks. It is 0 once they are merged, even as a squash. */
  readonly ahead: number;
  /** Lines that those commits add. */
  readonly added: number;
  readonly removed: number;
  /** How many files are changed or untracked. */
  readonly uncommitted: number;
  /** The first twenty of them. */
  readonly uncommittedFiles: readonly string[];
  /** A merge is begun in the worktree and not committed, so the uncommitted files include those that it brings. */
  readonly merging?: true;
  /** It has commits of its own, and the target has all their work. It says nothing of uncommitted files. */
  readonly merged: boolean;
  /** Whether its commits conflict with the target. Null if git could not try the merge. */
  readonly conflicts: boolean | null;
  /** The first twenty files that conflict. */
  readonly conflictingFiles: readonly string[];
}

/** Such as `2 commits ahead of main (+10 -3), 1 uncommitted file (a.txt), not merged, no conflicts`. */
export function describeAccount(account: GitAccount): string {
  return account.known ? partsOf(account).join(", ") : `unknown (${printableLine(account.why).replace(/\.$/, "")})`;
}

/** The same with no text that a worker chooses, such as a file's name, for a place where only Intercom may speak. */
export function summarizeAccount(account: GitAccount): string {
  return account.known ? describeAccount({ ...account, uncommittedFiles: [], conflictingFiles: [] }) : "unknown";
}

/** What a handoff kept. It counts from the worktree's base, so it stays true after a merge. */
export function describeState(state: GitState): string {
  if (!state.known) return `unknown (${printableLine(state.why).replace(/\.$/, "")})`;
  const { branch, commitsAhead, uncommitted, uncommittedCount } = state;
  const files = uncommittedCount === 0 ? "nothing uncommitted" : describeFiles(uncommitted, uncommittedCount);
  return `${describeBranch(branch)}, ${plural(commitsAhead, "commit")} since its base, ${files}`;
}

export function describeBranch(branch: string | null): string {
  return branch === null ? "detached HEAD" : `branch ${printableLine(branch)}`;
}

export function describeFiles(files: readonly string[], count: number = files.length): string {
  return `${plural(count, "uncommitted file")}${listOf(files, count)}`;
}

function partsOf(account: KnownAccount): string[] {
  const { committed, ahead, added, removed, uncommitted, uncommittedFiles, merged, conflicts } = account;
  const target = account.target === null ? "its base" : printableLine(account.target);
  const changes = uncommitted === 0 ? "nothing uncommitted" : describeFiles(uncommittedFiles, uncommitted);
  const files = account.merging ? `an unfinished merge with ${changes}` : changes;
  if (merged) return [`merged into ${target}`, files];
  if (ahead === 0) return ["no commits", files];
  const commits = `${plural(ahead, "commit")} ahead of ${target} (+${added} -${removed})`;
  const work = [committed ? commits : `no commits of its own, started ${commits}`, files];
  if (account.target === null) return [...work, "no target branch"];
  const clash = conflicts ? `conflicts with ${target}${listOf(account.conflictingFiles)}` : "no conflicts";
  return [...work, "not merged", conflicts === null ? "conflicts unknown" : clash];
}

/** Such as ` (a.txt, b.txt and 3 more)`. */
export function listOf(files: readonly string[], count?: number): string {
  const shown = files.slice(0, 5).map((file) => shorten(printableLine(file), 200));
  if (shown.length === 0) return "";
  const more = count === undefined ? "more" : `${count - shown.length} more`;
  return ` (${shown.join(", ")}${(count ?? files.length) > shown.length ? ` and ${more}` : ""})`;
}
