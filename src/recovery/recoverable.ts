import type { CloseOptions, Stage } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import type { TeamScope } from "../team/scope.ts";

/** One kind of work that can be left half done. To add a kind, implement this and list it in `recover.ts`. */
export interface Recoverable {
  /** Whether `id` has the form of this kind's ids. No two kinds may accept the same id. */
  accepts(id: string): boolean;
  /**
   * Lists what has stopped part of the way and that no command is working on. It writes nothing and does not call
   * core. `conversation` is the caller's, for work that holds back only the conversation that began it.
   */
  list(scope: TeamScope, conversation: string | null): PendingWork;
  /** Lists the same, with the evidence that a person needs to decide. It may query core, and changes nothing. */
  examine(context: Context): Promise<Examination>;
  /** Checks everything again and continues the work, or gives it up. */
  recover(context: Context, id: string, recovery: Recovery): Promise<Recovered>;
}

/** An operation that stopped part of the way. */
export interface Pending {
  readonly id: string;
  readonly subject: string;
  readonly terminal: string | null;
  /** Null for work that is not a terminal run in the ledger. */
  readonly stage: Stage | null;
  readonly why: string;
  /** The command that continues it. It uses the id, because in another team the name could mean another worker. */
  readonly command: string;
}

export interface PendingWork {
  /** Stopped with an unknown outcome. Only `recover` may act on these. */
  readonly fences: readonly Pending[];
  /** Stopped at a known point. Giving the same command again continues these. */
  readonly unfinished: readonly Pending[];
}

export interface Examined extends Pending {
  /** Set for a worker whose machine can't be used. */
  readonly machine?: string;
  /** What can be observed now, such as in core, the layout and the process table. */
  readonly evidence: readonly string[];
}

export interface Examination {
  readonly fences: Examined[];
  readonly unfinished: readonly Examined[];
  /** This root's open records on other cores, such as one that was wiped. */
  readonly otherCores: readonly Examined[];
}

/** For a fenced close, these options are added to those that the close was first given. */
export interface Recovery extends CloseOptions {
  readonly abandon: boolean;
}

export interface Recovered {
  readonly id: string;
  readonly subject: string;
  readonly outcome: "opened" | "closed" | "removed" | "merged" | "abandoned" | "nothing_to_do";
  readonly terminal: string | null;
  readonly stage: Stage | null;
  readonly note: string | null;
}
