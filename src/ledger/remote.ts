// What a ledger keeps of a worker that runs on another machine. That machine's ledger is the authority.

import type { Moment } from "../base/clock.ts";
import type { GitAccount } from "../git/account.ts";
import type { Worktree } from "../git/types.ts";
import type { Trouble } from "./machines.ts";
import type { Offer } from "./permissions.ts";

/** The `machine` of a worker that this machine knows only from its team's home, and can only write to. */
export const VIA_HOME = "home";

export interface RemoteWorker {
  /** The id of its row in `machines`, or `VIA_HOME`. */
  readonly machine: string;
  /** These three are copies of the machine's, so that a worker's row is enough to tell its state. */
  readonly name: string;
  readonly heard: Moment | null;
  readonly trouble: Trouble | null;
  /** What its first start needs besides the worker's own columns. */
  readonly start?: RemoteStart;
  /** Counts the machine's readings, so that a late reply never replaces a newer one. */
  readonly serial: number;
  /** Null until the machine's ledger has shown it. */
  readonly seen: Seen | null;
}

export interface RemoteStart {
  /** As it was asked for. A relative one starts at the project's clone there. */
  readonly cwd: string | null;
  readonly worktree: { readonly base: string; readonly target: string | null; readonly tip: string | null } | null;
}

/** What the machine last showed of a worker. Times are on this machine's clock. */
export interface Seen {
  readonly state: "starting" | "working" | "idle" | "blocked" | "exited" | "lost" | "closed" | "unknown";
  readonly sinceMs: number | null;
  readonly detail: string | null;
  readonly exitCode?: number;
  readonly fromReport?: true;
  readonly failed?: true;
  readonly noAdapter?: true;
  /** Tells one dialog or error from the next. Null unless its program runs. */
  readonly turn: string | null;
  /** Set while nothing there is about to wake it. */
  readonly rest: Rest | null;
  readonly isPaused: boolean;
  readonly owesReport: boolean;
  /** Null if it has none. */
  readonly tab: string | null;
  readonly lacksTab: boolean;
  readonly screen: string | null;
  /** The permission that it asks for, if a person can answer that from here. */
  readonly offer: Offer | null;
  readonly pid: number | null;
  readonly conversation: string | null;
  readonly transcript: string | null;
  /** The time of its report on the clock there, which tells that report from the next. */
  readonly reportMs: number | null;
  /** It lies on that machine, so it is never in the worker's own `worktree`, which local code would act on. */
  readonly worktree: Worktree | null;
  readonly keptBranch: string | null;
  /** Against the commit that the target was at when the machine last got it. */
  readonly git: GitAccount | null;
}

export interface Rest {
  /** Its last sign of work. */
  readonly sinceMs: number;
  /** It may be at work without showing that yet. */
  readonly mayBeBusy: boolean;
}

export interface RemoteRun {
  readonly machine: string;
  /** The call that has been sent, until its outcome is known. */
  readonly call: { readonly id: string; readonly kind: "open" | "close" } | null;
}
