import { sep } from "node:path";
import { formatAge } from "../../base/text.ts";
import type { Usage } from "../../hosts/usage.ts";
import type { ReportStatus } from "../../ledger/workers.ts";
import type { TeamStatus } from "../../status/snapshot.ts";
import type { Phase, Row } from "./rows.ts";
import { type Span, type Style, span } from "./spans.ts";

/** All that the screen shows of a team. */
export interface Scene {
  readonly status: TeamStatus;
  readonly rows: readonly Row[];
  /** How many closed workers, and tasks that wait or are over, have no row. */
  readonly unlisted: number;
  /** The whole team's. */
  readonly usage: Usage;
  readonly home: string;
  /** The time since `status` was read. Add it to any age in the scene. */
  readonly elapsedMs: number;
  /** What each worker's agent last said that it was doing, by worker id. */
  readonly activity: ReadonlyMap<string, string>;
  /** Why the scene may be out of date. */
  readonly trouble: string | undefined;
}

/** Each phase has a mark as well as a colour. The header counts them in this order. */
export const PHASE_STYLES: Readonly<Record<Phase, PhaseStyle>> = {
  blocked: { mark: "▲", styles: ["yellow", "bold"] },
  asking: { mark: "▲", styles: ["magenta", "bold"] },
  stuck: { mark: "▲", styles: ["yellow"] },
  held: { mark: "▲", styles: ["yellow"] },
  failed: { mark: "✕", styles: ["red"] },
  exited: { mark: "✕", styles: ["red"] },
  lost: { mark: "✕", styles: ["red"] },
  working: { mark: "●", styles: ["green"] },
  checking: { mark: "●", styles: ["cyan"] },
  reviewing: { mark: "●", styles: ["cyan"] },
  merging: { mark: "●", styles: ["cyan"] },
  starting: { mark: "◌", styles: ["cyan"] },
  finished: { mark: "✓", styles: ["green"] },
  idle: { mark: "○", styles: ["blue"] },
  unknown: { mark: "?", styles: [] },
  waiting: { mark: "◌", styles: ["dim"], isQuiet: true },
  merged: { mark: "✓", styles: ["dim"], isQuiet: true },
  done: { mark: "✓", styles: ["dim"], isQuiet: true },
  dropped: { mark: "·", styles: ["dim"], isQuiet: true },
  closed: { mark: "·", styles: ["dim"], isQuiet: true },
};

interface PhaseStyle {
  readonly mark: string;
  readonly styles: readonly Style[];
  /** Nothing is happening in such a row, so it is dimmed and not counted. */
  readonly isQuiet?: true;
}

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

/** With the home folder as `~`. */
export function shortPath({ home }: Scene, path: string): string {
  return path.startsWith(home + sep) ? `~${path.slice(home.length)}` : path;
}
