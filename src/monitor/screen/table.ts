import { commandLine, step } from "../../base/next-step.ts";
import { plural } from "../../base/text.ts";
import type { TeamStatus, WorkerStatus } from "../../status/snapshot.ts";
import { ageIn, reportLabel, type Scene, STATE_STYLES } from "./scene.ts";
import { cell, clip, gap, type Line, spaced, span, widthOf } from "./spans.ts";

interface Column {
  readonly heading: string;
  /** The column is shown only if the table is at least this wide. */
  readonly minTableWidth: number;
  readonly align?: "right";
  readonly show: (worker: WorkerStatus, scene: Scene) => Line;
}

export interface Table {
  readonly heading: Line;
  readonly rows: readonly Line[];
}

const GUTTER = 2;
const PLAIN_COLUMNS = 160;

const NAME: Column = {
  heading: "WORKER",
  minTableWidth: 0,
  show: ({ name, state }) => [span(name, state === "closed" ? "dim" : "bold")],
};

const FIXED: readonly Column[] = [
  { heading: "AGENT", minTableWidth: 96, show: ({ agent }) => [span(agent, "dim")] },
  { heading: "STATE", minTableWidth: 0, show: stateCell },
  {
    heading: "AGE",
    minTableWidth: 40,
    align: "right",
    show: (worker, scene) => [span(ageIn(scene, worker.stateAgeMs), "dim")],
  },
  {
    heading: "UNREAD",
    minTableWidth: 32,
    align: "right",
    show: ({ unread }) => (unread.count > 0 ? [span(String(unread.count), "magenta", "bold")] : []),
  },
];

/** Shown only if a worker has a worktree. */
const GIT: Column = { heading: "GIT", minTableWidth: 64, show: gitCell };

const ACTIVITY: Column = { heading: "ACTIVITY", minTableWidth: 0, show: activityCell };
const REPORT: Column = { heading: "REPORT", minTableWidth: 0, show: reportCell };
/** Replaces ACTIVITY and REPORT when there is room for only one column. */
const LATEST: Column = {
  heading: "LATEST",
  minTableWidth: 0,
  show: (worker, scene) =>
    worker.report && currentActivity(worker, scene).length === 0 ? reportCell(worker) : activityCell(worker, scene),
};

/** A row for each of `shown`. The columns are sized for the whole team, so that scrolling doesn't move them. */
export function drawTable(scene: Scene, shown: readonly WorkerStatus[], width: number, longestName?: number): Table {
  const columns = layOut(scene, width, longestName ?? Math.max(8, Math.floor(width / (width < 60 ? 2.5 : 5))));
  const row = (content: (column: Column) => Line): Line =>
    clip(
      columns.flatMap(([column, room], index) => [
        gap(index === 0 ? 0 : GUTTER),
        ...cell(content(column), room, column.align),
      ]),
      width,
    );
  return {
    heading: row(({ heading }) => [span(heading, "dim")]),
    rows: shown.map((worker) => row(({ show }) => show(worker, scene))),
  };
}

/** The table as text, for a pipe or a file. Names are never cut. */
export function plainTable(status: TeamStatus): string {
  const scene: Scene = { status, title: status.root, elapsedMs: 0, activity: new Map(), trouble: undefined };
  const { heading, rows } = drawTable(scene, status.workers, PLAIN_COLUMNS + widestName(scene), Infinity);
  return [heading, ...rows].map((line) => line.reduce((text, part) => text + part.text, "").trimEnd()).join("\n");
}

function layOut(scene: Scene, width: number, longestName: number): (readonly [Column, number])[] {
  const gitWidths = scene.status.workers.filter(({ worktree }) => worktree).map((worker) => widthOf(gitCell(worker)));
  const gitWidth = Math.min(Math.max(GIT.heading.length, ...gitWidths), Math.floor(width / 3.5));
  const widths: Readonly<Record<string, number>> = { AGENT: 7, STATE: 10, GIT: gitWidth };
  const fixed = [...FIXED, ...(gitWidths.length > 0 ? [GIT] : [])]
    .filter(({ minTableWidth }) => width >= minTableWidth)
    .map((column) => [column, widths[column.heading] ?? column.heading.length] as const);
  const free = width - fixed.reduce((sum, [, room]) => sum + room + GUTTER, 0);
  const name = Math.max(4, Math.min(widestName(scene), longestName, free));
  const start = [[NAME, name] as const, ...fixed];
  const rest = free - name - GUTTER;
  if (rest < 8) return start;
  if (rest < 56) return [...start, [LATEST, rest]];
  const activity = Math.floor((rest - GUTTER) * 0.47);
  return [...start, [ACTIVITY, activity], [REPORT, rest - GUTTER - activity]];
}

function widestName({ status }: Scene): number {
  return status.workers.reduce((widest, { name }) => Math.max(widest, widthOf([span(name)])), NAME.heading.length);
}

function stateCell({ state }: WorkerStatus): Line {
  const { mark, styles } = STATE_STYLES[state];
  return [span(`${mark} ${state}`, ...styles)];
}

/** What needs attention comes first, as a narrow table cuts the rest. */
function gitCell({ worktree }: WorkerStatus): Line {
  const git = worktree?.git;
  if (git === undefined) return [];
  if (!git.known) return [span("unknown", "yellow")];
  const unmerged = git.committed && git.ahead > 0;
  return spaced(
    1,
    git.conflicts && span("conflicts,", "red"),
    git.uncommitted > 0 && span(`${git.uncommitted} uncommitted,`, "yellow"),
    git.merged ? span("merged", "green") : span(unmerged ? plural(git.ahead, "commit") : "no commits"),
    unmerged && span(`+${git.added} -${git.removed}`, "dim"),
  );
}

function activityCell(worker: WorkerStatus, scene: Scene): Line {
  const doing = currentActivity(worker, scene);
  if (doing.length > 0) return doing;
  const { state, handoff, task } = worker;
  if (state === "closed" && handoff && !handoff.mechanical) return [span(`handoff: ${handoff.summary}`, "dim")];
  return task ? [span(task, "dim")] : [];
}

/** The most urgent thing that is happening to the worker now. Empty if nothing is known. */
export function currentActivity(worker: WorkerStatus, { activity, status, trouble }: Scene): Line {
  const { id, name, state, detail, tab, fence, closing } = worker;
  if (fence) return [span(`fenced: ${commandLine(step("recover", { id: fence }))}`, "red")];
  if (state === "blocked") {
    return spaced(1, !!tab && tab !== name && span(`in tab ${tab}:`), span(detail ?? "waits for a person", "yellow"));
  }
  if (closing) return [span("being closed", "cyan")];
  if (state === "exited" || state === "lost") return detail ? [span(detail, "red")] : [];
  if (state === "closed") return [];
  const question = status.questions.find(({ from }) => from === name);
  if (question) return [span(`asks ${question.to}: ${question.text}`, "magenta")];
  const live = state === "idle" ? undefined : activity.get(id);
  if (live) return [span(live)];
  const worthShowing = detail && !worker.stateFromReport && !(state === "unknown" && trouble);
  return worthShowing ? [state === "unknown" ? span(detail, "dim") : span(detail)] : [];
}

function reportCell({ report, state }: WorkerStatus): Line {
  if (report === null) return [];
  return spaced(
    2,
    reportLabel(report.status, report.outdated),
    state === "closed" || report.outdated ? span(report.summary, "dim") : span(report.summary),
  );
}
