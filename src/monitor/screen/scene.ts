import { formatAge } from "../../base/text.ts";
import type { Task } from "../../ledger/tasks.ts";
import type { ReportStatus } from "../../ledger/workers.ts";
import type { Mail } from "../../mail/view.ts";
import type { TeamStatus } from "../../status/snapshot.ts";
import type { State } from "../../worker/state.ts";
import { type Span, type Style, span } from "./spans.ts";

/** All that the screen shows of a team. */
export interface Scene {
  readonly status: TeamStatus;
  /** The team's root, with the home folder shortened to `~`. */
  readonly title: string;
  /** The time since `status` was read. Add it to any age in the scene. */
  readonly elapsedMs: number;
  /** What each worker's agent last said that it was doing, by worker id. */
  readonly activity: ReadonlyMap<string, string>;
  /** The tasks that are held. Such a task's workers look idle, and it may have none. */
  readonly held?: readonly Task[];
  /** Why the scene may be out of date. */
  readonly trouble: string | undefined;
}

/** The data that is loaded only for the selected worker. */
export interface WorkerDetails {
  readonly task: string | null;
  readonly report: string | null;
  readonly handoff: string | null;
  /** Oldest first. */
  readonly mail: readonly Mail[];
  /** The end of its screen, if it waits for a person or has exited. */
  readonly screen: string | undefined;
}

/** Each state has a mark as well as a colour. The header counts the states in this order. */
export const STATE_STYLES: Readonly<Record<State, { readonly mark: string; readonly styles: readonly Style[] }>> = {
  blocked: { mark: "▲", styles: ["yellow", "bold"] },
  exited: { mark: "✕", styles: ["red"] },
  lost: { mark: "✕", styles: ["red"] },
  working: { mark: "●", styles: ["green"] },
  starting: { mark: "◌", styles: ["cyan"] },
  idle: { mark: "○", styles: ["blue"] },
  unknown: { mark: "?", styles: [] },
  closed: { mark: "·", styles: ["dim"] },
};

const REPORT_STYLES: Readonly<Record<ReportStatus, Style>> = {
  working: "dim",
  blocked: "yellow",
  needs_decision: "yellow",
  ready_for_review: "cyan",
  approved: "green",
  changes_requested: "yellow",
  done: "green",
};

export function reportLabel(status: ReportStatus, outdated = false): Span {
  const label = status.replaceAll("_", " ");
  return outdated ? span(`earlier: ${label}`, "dim") : span(label, REPORT_STYLES[status]);
}

export function ageIn({ elapsedMs }: Scene, ageMs: number | null): string {
  return ageMs === null ? "" : formatAge(ageMs + elapsedMs);
}
