/** A second checkout of a repository, on a branch of its own. */
export interface Worktree {
  readonly path: string;
  /** `HEAD` if the worktree is detached. No branch can have that name. */
  readonly branch: string;
  /** It was made at a commit, with no branch, as for a review. */
  readonly detached?: true | undefined;
  /** The commit that it started from. */
  readonly base: string;
  /** The branch that the team's checkout was on when it was made. Null for a detached HEAD; earlier versions saved none. */
  readonly target?: string | null;
  /**
   * Set if `target` is a branch of the team's home, on another machine.
   * @internal
   */
  readonly home?: {
    /** The commit that it was at when it was last sent here. Null if it didn't exist. */
    readonly tip: string | null;
    /** The worker's commits that home has said are merged. */
    readonly merged: readonly string[];
  };
}

/** What git showed in a worktree, or why it couldn't be read. */
export type GitState =
  | {
      readonly known: true;
      /** The branch that is checked out now, which may not be the original one. Null means a detached HEAD. */
      readonly branch: string | null;
      readonly commitsAhead: number;
      /** The first hundred uncommitted files. */
      readonly uncommitted: readonly string[];
      readonly uncommittedCount: number;
    }
  | { readonly known: false; readonly why: string };
